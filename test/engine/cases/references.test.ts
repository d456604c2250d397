import { execFileSync } from "node:child_process";
import { beforeAll, expect, test } from "vitest";
import { spec, useService } from "../../support/cases.ts";
import { eventually } from "../../support/service.ts";

const t = useService({ config: { timing: { sweep: "1s" } } });
const secret = "hunter2-do-not-show";
const outputs = { team: "data", costCenter: "cc-1234", role: { "node-role.kubernetes.io/worker": "yes" }, list: ["a"] };
const ref = (path: string, stack = "platform/demo") => `\${stack:${stack}#${path}}`;
const batch = spec("managed", {
  labels: {
    "cost-center": ref("costCenter"),
    zone: "in-${ssm:/platform/zone}",
    k8s: "${cluster:version}",
    sg: "${self:securityGroupId}",
  },
  taints: [{ key: "dedicated", value: ref("team"), effect: "NoSchedule" }],
});
const eks = async (name: string) => (await t.world.describe(`demo/${name}`)).nodegroup!;
let created: any;

beforeAll(async () => {
  await t.world.publishStack("platform/demo", outputs, { secrets: { password: secret } });
  await t.world.ssm.putParameter({ Name: "/platform/zone", Value: "east", Type: "String" });
  await t.world.ssm.putParameter({ Name: "/platform/key", Value: secret, Type: "SecureString" });
  created = await t.service.must("PUT", "batch", batch);
});

test("values from a stack, SSM, the cluster and the group's own stack reach EKS, in a cluster that no stack owns", async () => {
  const { labels, taints } = await eks("batch");
  expect(labels).toEqual({
    "cost-center": "cc-1234",
    zone: "in-east",
    k8s: "1.32",
    sg: expect.stringMatching(/^sg-(?!0feed)/),
  });
  expect(taints).toEqual([{ key: "dedicated", value: "data", effect: "NO_SCHEDULE" }]);
  expect(created.plan.changes).toContainEqual(expect.objectContaining({ field: "labels.cost-center", to: "cc-1234" }));
  expect(created.plan.changes).toContainEqual(expect.objectContaining({ field: "labels.sg", unknown: true }));
  await t.expectNothingToDo("batch");
});

test("the sweep follows a size that no event reported", async () => {
  await t.autoscale("batch", 6, false);
  await t.expectState("batch", 6);
  const [latest] = (await t.service.call("GET", "batch/history")).body.items;
  expect(latest).toMatchObject({ to: 6, cause: "sweep" });
  expect(await t.actions()).toEqual([]);
});

test.each([["dedicated=data:NoSchedule"], [{ key: "dedicated", value: "data", effect: "NO_SCHEDULE" }]])(
  "the taint %j is the one already there",
  async (taint) => {
    const { plan } = await t.service.must("PUT", "batch", { ...batch, taints: [taint] });
    expect(plan.impact).toBe("none");
    expect(await t.actions()).toEqual([]);
  },
);

test("a label that would keep nodes from joining is refused before any write, typed or referenced", async () => {
  const typed = await t.service.call("PUT", "worker", spec("managed", { labels: outputs.role }));
  expect(typed).toMatchObject({ status: 422, body: { detail: expect.stringContaining("kubernetes.io") } });
  const referenced = await t.service.run("PUT", "worker", spec("managed", { labels: ref("role") }));
  expect(referenced).toMatchObject({ status: "failed", error: { message: expect.stringContaining("kubernetes.io") } });
  expect(await t.actions()).toEqual([]);
  expect((await t.service.call("GET", "worker")).status).toBe(404);
});

test.each([
  ["missing", ref("costCentre"), /platform\/demo.*costCentre.*Did you mean costCenter/],
  ["secret", ref("password"), /password of stack platform\/demo is secret/],
  ["of the wrong type", ref("list"), /platform\/demo#list/],
  ["in no stack", ref("team", "platform/nowhere"), /platform\/nowhere/],
  ["a SecureString", "${ssm:/platform/key}", /\/platform\/key is a SecureString/],
])("a referenced value that is %s fails the operation, with nothing written", async (_, value, message) => {
  const failed = await t.service.run("PUT", "broken", spec("managed", { labels: { team: value } }));
  expect(failed).toMatchObject({
    status: "failed",
    error: { code: "reference", message: expect.stringMatching(message) },
  });
  expect(JSON.stringify(failed)).not.toContain(secret);
  expect(await t.actions()).toEqual([]);
  expect(await t.world.pulumi(["stack", "ls", "--all"])).not.toContain("broken");
});

test("a stack with another passphrase gets a message that names the cause", async () => {
  await t.world.publishStack("other/prod", { team: "x" }, { secrets: { key: "y" }, passphrase: "another" });
  const failed = await t.service.run("PUT", "broken", spec("managed", { labels: { team: ref("team", "other/prod") } }));
  expect(failed).toMatchObject({
    status: "failed",
    error: { message: expect.stringMatching(/other\/prod.*passphrase/s) },
  });
});

test("a referenced output with a new value is drift until someone applies it", async () => {
  await t.world.publishStack("platform/demo", { ...outputs, costCenter: "cc-9" }, { secrets: { password: secret } });
  const drift = [{ type: "reference", field: ref("costCenter"), expected: "cc-1234", actual: "cc-9" }];
  expect((await t.checked("batch")).drift).toEqual(drift);
  expect(await t.actions()).toEqual([]);
  await t.service.must("PUT", "batch", batch);
  expect((await eks("batch")).labels?.["cost-center"]).toBe("cc-9");
  expect((await t.service.group("batch")).status.drift).toEqual([]);
});

test("a new NoExecute taint waits for consent, and goes back for it when its value changes meanwhile", async () => {
  const waiting = await t.service.run("PATCH", "batch", { taints: ["drain=${ssm:/platform/zone}:NoExecute"] });
  expect(waiting).toMatchObject({ status: "awaiting-approval", plan: { impact: "evict" } });
  await t.world.ssm.putParameter({ Name: "/platform/zone", Value: "west", Type: "String", Overwrite: true });
  const again = await t.service.approve(waiting.id);
  expect(again.status).toBe("awaiting-approval");
  expect(again.plan.digest).not.toBe(waiting.plan.digest);
  expect(await t.actions()).toEqual([]);
  expect((await t.service.approve(waiting.id)).status).toBe("succeeded");
  expect((await eks("batch")).taints).toEqual([{ key: "drain", value: "west", effect: "NO_EXECUTE" }]);
});

test("a secret output of a referenced stack is nowhere in plain text, on disk or in the log", async () => {
  await eventually(async () => (await t.service.group("batch")).status.size.state !== null);
  expect(JSON.stringify(await t.service.exported("batch"))).toContain("ciphertext");
  const filesWith = (text: string) =>
    execFileSync("sh", ["-c", 'grep -rlsaF "$0" "$1"; true', text, t.world.home]).toString();
  expect(filesWith("cc-9")).toContain("nodetide.sqlite");
  expect(filesWith(secret)).toBe("");
  expect(t.service.lines.join("\n")).not.toContain(secret);
});

test("groups run side by side, and one whose program fails leaves no trace and stops no other", async () => {
  await t.world.fault({ action: "CreateNodegroup", params: "doomed", error: "InvalidParameterException", status: 400 });
  const hold = await t.world.hold({ action: "CreateNodegroup", params: "slow" });
  const [slow, doomed, quick] = await Promise.all(
    ["slow", "doomed", "quick"].map((name) => t.service.submit("PUT", name, spec("managed"))),
  );
  await hold.reached();
  expect((await t.service.settled(quick.id)).status).toBe("succeeded");
  const failed = await t.service.settled(doomed.id);
  expect(failed).toMatchObject({
    status: "failed",
    error: { message: expect.stringContaining("InvalidParameterException") },
  });
  await hold.release();
  expect((await t.service.settled(slow.id)).status).toBe("succeeded");

  const { LaunchTemplates } = await t.world.ec2.describeLaunchTemplates({});
  expect(LaunchTemplates?.filter(({ LaunchTemplateName }) => LaunchTemplateName?.startsWith("doomed"))).toEqual([]);
  expect(await t.world.pulumi(["stack", "ls", "--all"])).not.toContain("doomed");
  expect((await t.service.call("GET", "doomed")).status).toBe(404);
});
