import type { World } from "../../support/world.ts";

/** All that the benchmark edits in a group. */
export interface Shape {
  min: number;
  max: number;
  /** The size as the program or spec writes it down. */
  desired: number;
  instanceType: string;
  tier: string;
}

/** A tool that manages one node group, whose name in EKS starts with `group` and a hyphen. */
export interface Contender {
  title: string;
  group: string;
  /** Creates the group or changes it, and rejects with the tool's error. */
  apply(shape: Shape): Promise<unknown>;
  /** Where the tool has another way to ask for a size than an edit of `desired`. */
  scale?(size: number): Promise<unknown>;
}

export const firstShape: Shape = { min: 1, max: 10, desired: 2, instanceType: "m6i.large", tier: "first" };

export function specOf({ min, max, desired, instanceType, tier }: Shape) {
  return { instanceTypes: [instanceType], size: { min, max, initial: desired }, labels: { tier } };
}

/** What the peers' programs are told. */
export async function settingsOf(world: World, group: string, shape: Shape) {
  const { name, subnetIds, nodeRoleArn } = world.cluster;
  const { vpcId, clusterSecurityGroupId } = (await world.eks.describeCluster({ name })).cluster!.resourcesVpcConfig!;
  return { group, cluster: name, subnetIds, nodeRoleArn, vpcId, clusterSecurityGroupId, ...shape };
}

/** The contender's group as AWS holds it, whatever the tool believes. */
export async function liveGroup(world: World, { group }: Pick<Contender, "group">) {
  const clusterName = world.cluster.name;
  const { nodegroups = [] } = await world.eks.listNodegroups({ clusterName });
  const names = nodegroups.filter((name) => name.startsWith(`${group}-`));
  if (names.length !== 1) throw new Error(`${group} has ${names.length} node groups in EKS`);
  const { nodegroup, autoScalingGroup } = await world.describe(`${clusterName}/${names[0]}`);
  return {
    autoScalingGroupName: autoScalingGroup.AutoScalingGroupName!,
    min: autoScalingGroup.MinSize!,
    max: autoScalingGroup.MaxSize!,
    desired: autoScalingGroup.DesiredCapacity!,
    instanceType: nodegroup!.instanceTypes![0]!,
    tier: nodegroup!.labels!.tier!,
    tierTag: autoScalingGroup.Tags?.find(({ Key }) => Key?.endsWith("/label/tier"))?.Value,
  };
}
