import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { carriesSize, useService } from "../../support/cases.ts";

const t = useService({ runtime: ["deno", "run", "-A"], env: { DENO_NO_UPDATE_CHECK: "1" } });

test("on Deno a group is created from references, its state follows the autoscaler, and an edit keeps its size", async () => {
  await t.world.publishStack("platform/demo", { team: "data", costCenter: "cc-1234" });
  const body = readFileSync(new URL("../../../examples/batch.yaml", import.meta.url), "utf8");
  const accepted = await t.service.call("PUT", "batch", body, { "content-type": "application/yaml" });
  expect((await t.service.settled(accepted.body.id)).status).toBe("succeeded");
  expect((await t.describe("batch")).nodegroup).toMatchObject({
    labels: { "cost-center": "cc-1234" },
    taints: [{ value: "data" }],
  });

  await t.autoscale("batch", 7);
  await t.expectState("batch", 7);
  await t.expectNothingToDo("batch");
  await t.world.clearRequests();
  await t.service.must("PATCH", "batch", { size: { max: 20 } });
  expect(await t.live("batch")).toEqual({ min: 1, max: 20, desired: 7 });
  expect((await t.world.writes()).filter(carriesSize)).toEqual([]);
});
