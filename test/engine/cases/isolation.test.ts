import { beforeAll, expect, test } from "vitest";
import { spec, useService } from "../../support/cases.ts";

// With one engine run at a time, anything that held a run while it waited would stop the other groups.
const t = useService({ pulumi: { maxRuns: 1 } });

beforeAll(async () => {
  await Promise.all(["busy", "calm"].map((name) => t.service.must("PUT", name, spec("managed"))));
});

/** Each kind of work on the other group: following, a direct call and an engine run. */
async function expectCalmToGoOn(size: number) {
  await t.autoscale("calm", size);
  await t.expectState("calm", size);
  await t.service.must("POST", "calm/scale", { size: size + 1 });
  await t.service.must("PATCH", "calm", { labels: { round: `r${size}` } });
  expect((await t.describe("calm")).nodegroup).toMatchObject({ labels: { round: `r${size}` } });
  await t.expectState("calm", size + 1);
}

test("a storm of events on a group whose follow is stuck holds up no other group", async () => {
  const { autoScalingGroupName } = (await t.service.group("busy")).status;
  const hold = await t.world.hold({ action: "DescribeAutoScalingGroups", params: autoScalingGroupName });
  await t.world.autoscale(autoScalingGroupName, 9);
  await hold.reached();
  const [event] = await t.world.events();
  const storm = async () => {
    for (let sent = 0; sent < 100; sent++) await t.service.submit("POST", "/v1/events", event);
  };
  await Promise.all([expectCalmToGoOn(3), storm(), storm(), storm()]);
  await hold.release();
  await t.expectState("busy", 9);
});

test("a roll that takes an hour holds up no other group", async () => {
  await t.world.timings({ rollMs: 3_600_000 });
  const { id } = await t.service.submit("PATCH", "busy?allow=roll", { disk: { size: 90 } });
  await t.service.until(id, ({ progress }) => progress?.startsWith("Rolling"));
  await expectCalmToGoOn(6);
  expect((await t.service.operation(id)).status).toBe("running");
  await t.world.timings({ rollMs: 0 });
  expect((await t.service.settled(id)).status).toBe("succeeded");
});
