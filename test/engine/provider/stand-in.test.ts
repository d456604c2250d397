import { Group } from "@pulumi/aws/autoscaling/group.js";
import { Tag } from "@pulumi/aws/autoscaling/tag.js";
import { LaunchTemplate } from "@pulumi/aws/ec2/launchTemplate.js";
import { SecurityGroup } from "@pulumi/aws/ec2/securityGroup.js";
import { SecurityGroupRule } from "@pulumi/aws/ec2/securityGroupRule.js";
import { AccessEntry } from "@pulumi/aws/eks/accessEntry.js";
import { getCluster } from "@pulumi/aws/eks/getCluster.js";
import { NodeGroup } from "@pulumi/aws/eks/nodeGroup.js";
import { getCallerIdentity } from "@pulumi/aws/getCallerIdentity.js";
import { getPolicyDocument } from "@pulumi/aws/iam/getPolicyDocument.js";
import { InstanceProfile } from "@pulumi/aws/iam/instanceProfile.js";
import { Role } from "@pulumi/aws/iam/role.js";
import { RolePolicyAttachment } from "@pulumi/aws/iam/rolePolicyAttachment.js";
import { Provider } from "@pulumi/aws/provider.js";
import { getParameter } from "@pulumi/aws/ssm/getParameter.js";
import { Parameter } from "@pulumi/aws/ssm/parameter.js";
import { SecurityGroupIngressRule } from "@pulumi/aws/vpc/securityGroupIngressRule.js";
import { secret } from "@pulumi/pulumi";
import { afterAll, afterEach, expect, test } from "vitest";
import { startWorld } from "../../support/world.ts";
import { nodeGroupArgs, plainStack } from "./plain-stack.ts";

const world = await startWorld();
afterEach(() => world.reset());
afterAll(() => world.stop());

const liveSize = async (name) => (await world.describe(`demo/${name}`)).autoScalingGroup.DesiredCapacity;

test("control: a plain program that ignores the desired size shrinks the group when its maximum is edited", async () => {
  const args = nodeGroupArgs(world, "control");
  const { stack } = await plainStack(world, "control", async () => {
    new NodeGroup("group", args, { ignoreChanges: ["scalingConfig.desiredSize"] });
  });
  await stack.up();
  await world.autoscale("demo/control", 7);
  expect(await liveSize("control")).toBe(7);

  args.scalingConfig.maxSize = 20;
  await stack.up();

  expect(await liveSize("control")).toBe(2);
  expect((await world.writes()).at(-1)).toMatchObject({
    action: "UpdateNodegroupConfig",
    params: { scalingConfig: { minSize: 1, maxSize: 20, desiredSize: 2 } },
  });
});

test("an ignored path is held at the state's outputs, and an edited state is believed", async () => {
  const args = { ...nodeGroupArgs(world, "edited"), labels: { "a.b/c": "1" } };
  const { stack, planned, refresh, stored } = await plainStack(world, "edited", async () => {
    new NodeGroup("group", args, { ignoreChanges: ["scalingConfig.desiredSize"] });
  });
  await stack.up();
  await world.autoscale("demo/edited", 7);
  const state = await stack.exportStack();
  state.deployment.resources.at(-1).outputs.scalingConfig.desiredSize = 7;
  await stack.importStack(state);

  args.scalingConfig.maxSize = 20;
  args.labels["a.b/c"] = "2";
  expect(await planned()).toEqual([
    { op: "update", diff: { "scalingConfig.maxSize": "update", 'labels["a.b/c"]': "update" } },
  ]);
  await stack.up();
  expect(await liveSize("edited")).toBe(7);

  await world.autoscale("demo/edited", 9);
  await refresh();
  const scalingConfig = { minSize: 1, maxSize: 20, desiredSize: 9 };
  expect(await stored("group")).toMatchObject({ inputs: { scalingConfig }, outputs: { scalingConfig } });

  args.instanceTypes = ["m6i.xlarge"];
  const steps = await planned();
  expect(steps.map(({ op }) => op)).toEqual(["delete-replaced", "replace", "create-replacement"]);
  expect(steps[1]!.diff).toMatchObject({ "instanceTypes[0]": "update-replace" });
});

test("a group that fails to come up, or outlasts its custom timeout, is still in the state and can be destroyed", async () => {
  await world.outcome({ fail: "create", name: "failed" });
  const failed = await plainStack(world, "failed", async () => {
    new NodeGroup("group", nodeGroupArgs(world, "failed"));
  });
  await expect(failed.stack.up()).rejects.toThrow("CREATE_FAILED");
  expect(await failed.stored("group")).toMatchObject({
    id: "demo:failed",
    inputs: { nodeGroupName: "failed" },
    initErrors: [expect.stringContaining("CREATE_FAILED")],
  });
  await failed.destroy();
  await expect(world.describe("demo/failed")).rejects.toThrow("No group");

  await world.timings({ createMs: 600_000 });
  const slow = await plainStack(world, "slow", async () => {
    new NodeGroup("group", nodeGroupArgs(world, "slow"), { customTimeouts: { create: "1s" } });
  });
  await expect(slow.stack.up()).rejects.toThrow("timeout");
  expect(await slow.stored("group")).toMatchObject({ id: "demo:slow" });
});

test("bad inputs are refused by the provider's own validation, before any write", async () => {
  const { stack } = await plainStack(world, "invalid", async () => {
    new NodeGroup("group", { ...nodeGroupArgs(world, "invalid"), capacityType: "FREE" });
  });
  await expect(stack.up()).rejects.toThrow(/capacityType.*expected capacity_type to be one of/s);
  expect(await world.writes()).toEqual([]);
});

// What AWS does not know of an Auto Scaling group, and so an import cannot read.
const LOCAL_SETTINGS = [
  "forceDelete",
  "forceDeleteWarmPool",
  "ignoreFailedScalingActivities",
  "waitForCapacityTimeout",
];

async function everyKind(options: (name: string, ignoreChanges?: string[]) => object) {
  const { name: clusterName, vpcId, subnetIds } = world.cluster;
  const { json } = await getPolicyDocument({
    statements: [
      { actions: ["sts:AssumeRole"], principals: [{ type: "Service", identifiers: ["ec2.amazonaws.com"] }] },
    ],
  });
  const { value: imageId } = await getParameter({
    name: `/aws/service/eks/optimized-ami/${world.cluster.version}/amazon-linux-2023/x86_64/standard/recommended/image_id`,
  });
  const role = new Role("role", { name: "all", assumeRolePolicy: json }, options("role"));
  const policyArn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy";
  new RolePolicyAttachment("policy", { role: role.name, policyArn }, options("policy"));
  const profile = new InstanceProfile("profile", { name: "all", role: role.name }, options("profile"));
  new AccessEntry("entry", { clusterName, principalArn: role.arn, type: "EC2_LINUX" }, options("entry"));
  const { id: securityGroupId } = new SecurityGroup("firewall", { name: "all", vpcId }, options("firewall"));
  const ports = { securityGroupId, fromPort: 443, toPort: 443 };
  new SecurityGroupIngressRule("in", { ...ports, ipProtocol: "tcp", cidrIpv4: "10.0.0.0/8" }, options("in"));
  const template = new LaunchTemplate(
    "template",
    { name: "all", imageId, iamInstanceProfile: { arn: profile.arn }, vpcSecurityGroupIds: [securityGroupId] },
    options("template"),
  );
  new Group(
    "asg",
    {
      name: "all",
      minSize: 0,
      maxSize: 3,
      vpcZoneIdentifiers: subnetIds,
      mixedInstancesPolicy: {
        launchTemplate: {
          launchTemplateSpecification: { launchTemplateId: template.id, version: template.latestVersion.apply(String) },
          overrides: [{ instanceType: "m6i.large" }, { instanceType: "m5.large" }],
        },
      },
      tags: [{ key: "team", value: "data", propagateAtLaunch: true }],
    },
    { ...options("asg"), ignoreChanges: LOCAL_SETTINGS },
  );
  const tags = { team: "data" };
  const own = new LaunchTemplate(
    "own",
    { name: "own", tags, metadataOptions: { httpTokens: "required" } },
    options("own"),
  );
  const launchTemplate = { id: own.id, version: own.latestVersion.apply(String) };
  // `*` makes the engine check the inputs that were derived from AWS, which must not hold the template's id and name.
  const group = new NodeGroup(
    "group",
    { ...nodeGroupArgs(world, "all"), launchTemplate, tags },
    options("group", ["*"]),
  );
  const autoscalingGroupName = group.resources[0]!.autoscalingGroups[0]!.name;
  new Tag("tag", { autoscalingGroupName, tag: { key: "hint", value: "1", propagateAtLaunch: false } }, options("tag"));
}

test("each kind of resource is previewed with unknowns, created, imported elsewhere without a write, and destroyed", async () => {
  const first = await plainStack(world, "first", () => everyKind(() => ({})));
  expect((await first.stack.preview()).changeSummary).toEqual({ create: 12 });
  expect(await world.writes()).toEqual([]);
  await first.stack.up();
  expect(await first.planned()).toEqual([]);

  const { resources } = (await first.stack.exportStack()).deployment;
  const { role, policyArn } = resources.find(({ urn }) => urn.endsWith("::policy")).outputs;
  const idOf = (name) =>
    name === "policy" ? `${role}/${policyArn}` : resources.find(({ urn }) => urn.endsWith(`::${name}`)).id;
  await world.clearRequests();
  let importing = true;
  const second = await plainStack(world, "second", () =>
    everyKind((name, ignoreChanges) => (importing ? { import: idOf(name), ignoreChanges } : {})),
  );
  expect((await second.stack.up()).summary.resourceChanges).toEqual({ create: 1, import: 11 });
  importing = false;
  expect(await second.planned()).toEqual([]);
  expect(await world.writes()).toEqual([]);

  await second.destroy();
  await first.refresh();
  const left = (await first.stack.exportStack()).deployment.resources.filter(({ type }) => type.startsWith("aws:"));
  expect(left.map(({ urn }) => urn)).toEqual([]);
});

test("an explicit provider assumes its role and adds its tags, look-ups work, and the state holds no secret", async () => {
  await world.ssm.putParameter({ Name: "/team", Value: "data", Type: "String" });
  const roleArn = `arn:aws:iam::${world.cluster.account}:role/deployer`;
  const { stack, stored } = await plainStack(world, "explicit", async () => {
    const provider = new Provider("aws", {
      region: "us-east-1",
      assumeRoles: [{ roleArn }],
      defaultTags: { tags: { by: "us" } },
    });
    const { vpcConfig } = await getCluster({ name: "demo" }, { provider });
    const firewall = new SecurityGroup("firewall", { vpcId: vpcConfig.vpcId, tags: { own: "1" } }, { provider });
    const rule = { type: "ingress", protocol: "tcp", fromPort: 22, toPort: 22, self: true };
    new SecurityGroupRule("rule", { ...rule, securityGroupId: firewall.id }, { provider });
    new Parameter("password", { name: "/password", type: "SecureString", value: "hunter2" }, { provider });
    new LaunchTemplate("template", { userData: secret("aHVudGVyMw==") }, { provider });
    return {
      caller: (await getCallerIdentity({}, { provider })).arn,
      team: (await getParameter({ name: "/team" }, { provider })).value,
      found: SecurityGroup.get("found", vpcConfig.clusterSecurityGroupId, undefined, { provider }).vpcId,
    };
  });
  const { outputs } = await stack.up();

  expect(outputs).toMatchObject({
    caller: { value: expect.stringContaining("assumed-role/deployer") },
    team: { value: "data" },
    found: { value: world.cluster.vpcId },
  });
  expect((await stored("firewall")).outputs).toMatchObject({
    name: expect.stringMatching(/^firewall-[0-9a-f]{7}$/),
    tags: { own: "1" },
    tagsAll: { own: "1", by: "us" },
  });
  const text = JSON.stringify(await Promise.all(["aws", "password", "template"].map(stored)));
  expect(text).toContain("ciphertext");
  for (const hidden of ["hunter2", "aHVudGVyMw", world.env.AWS_SECRET_ACCESS_KEY]) expect(text).not.toContain(hidden);
});
