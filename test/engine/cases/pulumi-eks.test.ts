import { describe, expect, test } from "vitest";
import { carriesSize, kinds, spec, useService } from "../../support/cases.ts";
import { hasEksPlugin } from "../../support/eks-plugin.ts";

describe.runIf(hasEksPlugin)("with builder: pulumi-eks", () => {
  const t = useService({ config: { clusters: { demo: { region: "us-east-1", builder: "pulumi-eks" } } } });

  test.each(kinds)("a %s group keeps the autoscaler's size through an edit, a roll and a replacement", async (kind) => {
    await t.service.must("PUT", kind, spec(kind, { labels: { k8s: "${cluster:version}" } }));
    expect((await t.service.exported(kind)).resources.map(({ type }: any) => type)).toContainEqual(
      expect.stringMatching(/^eks:index:/),
    );
    await t.autoscale(kind, 7);
    await t.expectState(kind, 7);
    await t.expectNothingToDo(kind);

    await t.world.clearRequests();
    await t.service.must("PATCH", kind, { size: { max: 20 }, tags: { owner: "data" } });
    await t.service.must("PATCH", `${kind}?allow=roll`, { disk: { size: 50 } });
    expect(await t.actions()).toContain(kind === "managed" ? "UpdateNodegroupVersion" : "StartInstanceRefresh");
    expect((await t.world.writes()).filter(carriesSize)).toEqual([]);

    await t.service.must("PATCH", `${kind}?allow=replace&drain=false`, { instanceTypes: ["m5.large"] });
    expect(await t.live(kind)).toEqual({ min: 1, max: 20, desired: 7 });
    await t.expectNothingToDo(kind);
    await t.service.must("DELETE", kind);
    expect((await t.world.ec2.describeLaunchTemplates({})).LaunchTemplates).toEqual([]);
  });
});
