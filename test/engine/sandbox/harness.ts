import { afterAll, beforeAll, beforeEach, expect, vi } from "vitest";
import { startWorld, type World } from "../../support/world.ts";

export const FOREVER = 3_600_000;
export const AL2023 = "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/standard";
export let world: World;
let serial = 0;

/** Gives the calling file its own AWS, in which nothing takes time until a test says so. */
export function useInstantAws() {
  beforeAll(async () => {
    world = await startWorld({ provider: false });
  });
  afterAll(() => world?.stop());
  beforeEach(async () => {
    await world.reset();
    await world.timings({ createMs: 0, updateMs: 0, deleteMs: 0, rollMs: 0, refreshMs: 0 });
  });
}

export const eventually = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 20_000, interval: 10 });
export const refusal = (call: Promise<unknown>) =>
  call.then(
    () => "accepted",
    (error) => error.name,
  );
export const parameter = async (Name: string) => (await world.ssm.getParameter({ Name })).Parameter!.Value!;
export const read = async (id) => (await world.eks.describeNodegroup(id)).nodegroup!;
export const reaches = (id, status) => eventually(async () => expect((await read(id)).status).toBe(status));
export const asg = async (name: string) =>
  (await world.autoscaling.describeAutoScalingGroups({ AutoScalingGroupNames: [name] })).AutoScalingGroups![0];

export function request(fields = {}, cluster = world.cluster) {
  return {
    clusterName: cluster.name,
    nodegroupName: `group-${++serial}`,
    subnets: cluster.subnetIds,
    nodeRole: cluster.nodeRoleArn,
    scalingConfig: { minSize: 1, maxSize: 10, desiredSize: 2 },
    ...fields,
  };
}

export async function managed(fields = {}, status = "ACTIVE", cluster = world.cluster) {
  const input = request(fields, cluster);
  const id = { clusterName: input.clusterName, nodegroupName: input.nodegroupName };
  await world.eks.createNodegroup(input);
  await reaches(id, status);
  return {
    id,
    key: `${id.clusterName}/${id.nodegroupName}`,
    asgName: (await read(id)).resources!.autoScalingGroups![0].name!,
  };
}

export async function template(LaunchTemplateData) {
  const { LaunchTemplate } = await world.ec2.createLaunchTemplate({
    LaunchTemplateName: `template-${++serial}`,
    LaunchTemplateData,
  });
  return LaunchTemplate!.LaunchTemplateId!;
}

export const mixed = (LaunchTemplateId, Version) => ({
  LaunchTemplate: {
    LaunchTemplateSpecification: { LaunchTemplateId, Version },
    Overrides: [{ InstanceType: "m6i.large" }, { InstanceType: "m5.large" }],
  },
});

export async function selfManaged() {
  const templateId = await template({
    ImageId: await parameter(`${AL2023}/recommended/image_id`),
    TagSpecifications: [{ ResourceType: "instance", Tags: [{ Key: "from", Value: "template" }] }],
  });
  const AutoScalingGroupName = `self-${++serial}`;
  await world.autoscaling.createAutoScalingGroup({
    AutoScalingGroupName,
    MinSize: 1,
    MaxSize: 10,
    DesiredCapacity: 2,
    VPCZoneIdentifier: world.cluster.subnetIds.join(","),
    MixedInstancesPolicy: mixed(templateId, "1"),
    Tags: [{ Key: "team", Value: "r&d <1>", PropagateAtLaunch: true }],
  });
  return { name: AutoScalingGroupName, id: { AutoScalingGroupName }, templateId };
}
