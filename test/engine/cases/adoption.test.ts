import { beforeAll, expect, test } from "vitest";
import { carriesSize, spec, useService } from "../../support/cases.ts";
import { eventually } from "../../support/service.ts";

const t = useService();
const templateCalls = async () => (await t.actions()).filter((action) => action.includes("LaunchTemplate"));
let launchTemplate: { id: string; version: string };

async function foreignGroup(nodegroupName: string, more: object) {
  const { subnetIds: subnets, nodeRoleArn: nodeRole } = t.world.cluster;
  const scalingConfig = { minSize: 1, maxSize: 9, desiredSize: 4 };
  await t.world.eks.createNodegroup({ clusterName: "demo", nodegroupName, subnets, nodeRole, scalingConfig, ...more });
  const status = async () => (await t.world.describe(`demo/${nodegroupName}`)).nodegroup?.status;
  await eventually(async () => (await status()) === "ACTIVE");
}

beforeAll(async () => {
  const { ec2, ssm, autoscaling, cluster } = t.world;
  const shared = await ec2.createLaunchTemplate({
    LaunchTemplateName: "by-hand",
    LaunchTemplateData: { EbsOptimized: true },
  });
  launchTemplate = { id: shared.LaunchTemplate!.LaunchTemplateId!, version: "1" };
  const tags = { "alpha.eksctl.io/nodegroup-name": "legacy", owner: "data" };
  await foreignGroup("legacy", { launchTemplate, instanceTypes: ["m5.large"], labels: { role: "old" }, tags });
  await foreignGroup("sibling", { launchTemplate, instanceTypes: ["m5.large"], tags: { terraform: "true" } });
  await foreignGroup("plain", {
    instanceTypes: ["m7g.large"],
    amiType: "AL2023_ARM_64_STANDARD",
    diskSize: 50,
    capacityType: "SPOT",
  });

  const ami = await ssm.getParameter({
    Name: "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/standard/recommended/image_id",
  });
  const data = { ImageId: ami.Parameter?.Value, InstanceType: "m5.large" as const };
  const own = await ec2.createLaunchTemplate({ LaunchTemplateName: "workers", LaunchTemplateData: data });
  await autoscaling.createAutoScalingGroup({
    AutoScalingGroupName: "workers",
    LaunchTemplate: { LaunchTemplateId: own.LaunchTemplate?.LaunchTemplateId, Version: "$Latest" },
    MinSize: 1,
    MaxSize: 6,
    DesiredCapacity: 3,
    VPCZoneIdentifier: cluster.subnetIds.join(),
    Tags: [{ Key: "kubernetes.io/cluster/demo", Value: "owned", PropagateAtLaunch: true }],
  });
});

test("a dry run of adopting a cluster shows each spec, its likely owner and how to make that let go", async () => {
  const { groups } = await t.service.must("POST", "/v1/clusters/demo/adopt?dryRun=true");
  const byName = Object.fromEntries(groups.map(({ name, adoption }: any) => [name, adoption]));
  expect(Object.keys(byName).sort()).toEqual(["legacy", "plain", "sibling", "workers"]);
  expect(byName.legacy).toMatchObject({
    owner: "eksctl",
    howToLetGo: expect.stringContaining("Retain"),
    spec: { labels: { role: "old" }, size: { min: 1, max: 9 }, launchTemplate: { id: launchTemplate.id, version: 1 } },
  });
  expect(byName.sibling.owner).toBe("Terraform");
  expect(byName.plain.spec).toMatchObject({ capacityType: "SPOT", disk: { size: 50 } });
  expect(byName.workers.spec).toMatchObject({ kind: "self-managed", instanceTypes: ["m5.large"] });
  expect((await t.service.call("GET", "")).body.items).toEqual([]);
});

test("adopting a whole cluster writes nothing to AWS, and each group then plans as none and is followed", async () => {
  await t.service.must("POST", "/v1/clusters/demo/adopt");
  for (const name of ["legacy", "plain", "workers"]) await t.expectNothingToDo(name);
  for (const name of ["legacy", "workers"]) {
    await t.autoscale(name, 5);
    await t.expectState(name, 5);
  }
  expect(await t.actions()).toEqual([]);
  const twice = await t.service.run("POST", "again/adopt", { physicalName: "legacy" });
  expect(twice).toMatchObject({ status: "failed", error: { message: expect.stringContaining("demo/legacy") } });
});

test("user data for an adopted group that has no template is a replacement", async () => {
  const { plan } = await t.service.must("PATCH", "plain?dryRun=true", { userData: "#!/bin/bash\ntrue\n" });
  expect(plan.impact).toBe("replace");
});

test("a change by hand is drift that nothing repairs, until adopting again accepts it", async () => {
  const labels = { addOrUpdateLabels: { byHand: "yes" } };
  await t.world.eks.updateNodegroupConfig({ clusterName: "demo", nodegroupName: "sibling", labels });
  const { drift } = await t.service.status("sibling", (status) => status.drift.length > 0);
  expect(drift).toEqual([{ type: "changed", field: "labels.byHand", actual: "yes" }]);
  await t.service.must("POST", "sibling/adopt");
  expect(await t.service.group("sibling")).toMatchObject({
    spec: { labels: { byHand: "yes" } },
    status: { drift: [] },
  });
  await t.expectNothingToDo("sibling");
  expect(await t.actions()).toEqual([]);
});

test("an adopted group is relabelled, upgraded and deleted, and its shared template is never changed", async () => {
  await t.service.must("PATCH", "legacy", { labels: { role: "new" } });
  expect((await t.describe("legacy")).nodegroup).toMatchObject({ labels: { role: "new" }, tags: { owner: "data" } });
  await t.world.publishRelease();
  await t.service.must("POST", "legacy/upgrade?allow=roll");
  expect((await t.describe("legacy")).nodegroup?.launchTemplate).toMatchObject(launchTemplate);
  await t.service.must("DELETE", "legacy");

  expect(await t.actions()).toEqual(expect.arrayContaining(["UpdateNodegroupVersion", "DeleteNodegroup"]));
  expect(await templateCalls()).toEqual([]);
  expect((await t.world.writes()).filter(carriesSize)).toEqual([]);
  expect((await t.describe("sibling")).nodegroup?.status).toBe("ACTIVE");
});

test("an adopted self-managed group is tagged, rolled to its template's next version and deleted, and the template stays", async () => {
  const { id } = (await t.service.group("workers")).spec.launchTemplate;
  await t.world.ec2.createLaunchTemplateVersion({
    LaunchTemplateId: id,
    SourceVersion: "1",
    LaunchTemplateData: { EbsOptimized: true },
  });
  await t.world.autoscaling.updateAutoScalingGroup({
    AutoScalingGroupName: "workers",
    LaunchTemplate: { LaunchTemplateId: id, Version: "1" },
  });
  await t.service.must("PATCH", "workers?allow=roll", { tags: { owner: "data" }, launchTemplate: { version: 2 } });
  expect((await t.describe("workers")).autoScalingGroup).toMatchObject({
    LaunchTemplate: { Version: "2" },
    DesiredCapacity: 5,
  });
  await t.expectNothingToDo("workers");
  await t.service.must("DELETE", "workers");
  expect(await t.actions()).toContain("DeleteAutoScalingGroup");
  expect(await templateCalls()).toEqual([]);
});

test("a released group is forgotten and keeps running", async () => {
  const { stack } = (await t.service.group("plain")).status;
  await t.service.must("POST", "plain/release");
  expect((await t.service.call("GET", "plain")).status).toBe(404);
  expect(await t.world.pulumi(["stack", "ls", "--all"])).not.toContain(stack.split("/").at(-1));
  expect((await t.world.describe("demo/plain")).nodegroup?.status).toBe("ACTIVE");
  expect(await t.actions()).toEqual([]);
});

test("in a list of three, removing the first and swapping the others sends no write about those two", async () => {
  const [first, second, third] = ["first", "second", "third"].map((name) => spec("managed", { name }));
  const made = await t.service.must("PUT", "", { cluster: "demo", nodeGroups: [first, second, third] });
  expect(made.groups.map(({ name, status }: any) => `${name} ${status}`)).toEqual([
    "first succeeded",
    "second succeeded",
    "third succeeded",
  ]);
  await t.world.clearRequests();

  const { groups } = await t.service.must("PUT", "?prune=true", { cluster: "demo", nodeGroups: [third, second] });
  expect(groups.map(({ name, plan }: any) => `${name} ${plan.action}`)).toEqual([
    "third none",
    "second none",
    "first delete",
  ]);
  expect(await t.actions()).toEqual(["DeleteNodegroup", "DeleteLaunchTemplate", "DeleteSecurityGroup"]);
  expect(JSON.stringify(await t.world.writes())).not.toMatch(/second|third/);
  const left = (await t.service.call("GET", "")).body.items.map((group: any) => group.spec.name);
  expect(left).toEqual(["second", "sibling", "third"]);
});
