import { cloudContract } from "../../contracts/cloud.ts";
import { CloudModel } from "../../models/cloud-model.ts";
import { createManualClock } from "../../models/manual-clock.ts";
import { fastConfig } from "../../support/fast-service.ts";

const { clusters } = fastConfig();

cloudContract("the model of the cloud", () => {
  const clock = createManualClock();
  const model = new CloudModel(clock, clusters);
  const { account } = model;
  return {
    cloud: model.of("demo"),
    async createGroup(kind, scaling) {
      model.addForeignGroup("group", { kind, scaling, launchTemplate: account.addTemplateVersion("template", {}) });
      return { kind, physicalName: "group" };
    },
    addTemplateVersion: async () => account.addTemplateVersion("template", {}),
    autoscale: async ({ physicalName }, size) => void model.autoscale(physicalName, size),
    async settle() {
      clock.advance(3_600_000);
      account.catchUp();
      clock.advance(3_600_000);
    },
    failNextRoll: async () => model.failNextRoll(),
  };
});
