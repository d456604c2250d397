import { z } from "zod";
import type { Group } from "../auto-scaling/group.ts";
import { describeGroup } from "../auto-scaling/reads.ts";
import { setDesiredCapacity, terminateInstance } from "../auto-scaling/writes.ts";
import { AwsError } from "../aws-error.ts";
import type { Cloud } from "../cloud.ts";
import { findCluster, inUse, type NodeGroup, notFound } from "../eks/model.ts";
import { addNodeGroup, describeNodeGroup } from "../eks/node-groups.ts";
import { checkedSize, findRelease } from "../eks/rules.ts";
import { placeShape } from "../seed.ts";

const OWNER_TAG = "nodetide:group";

interface Found {
  group: Group;
  nodeGroup: NodeGroup | undefined;
}

/** `target` is nodetide's `cluster/name`, a cluster and an EKS node group name, or an Auto Scaling group's name. */
function locate(cloud: Cloud, target: string): Found {
  const all = [...cloud.regions.values()].flatMap((region): Found[] => {
    const nodeGroups = [...region.clusters.values()].flatMap((cluster) => [...cluster.nodeGroups.values()]);
    const owners = new Map(nodeGroups.map((nodeGroup) => [nodeGroup.group, nodeGroup]));
    return [...region.groups.values()].map((group) => ({ group, nodeGroup: owners.get(group) }));
  });
  const tagged = all.filter(
    ({ group, nodeGroup }) => (nodeGroup?.fields.tags?.[OWNER_TAG] ?? group.tags.get(OWNER_TAG)?.value) === target,
  );
  // During a replacement two generations carry the tag: the newest that works is the current one.
  const found =
    tagged.findLast(({ nodeGroup }) => !/DELET|FAILED/.test(nodeGroup?.fields.status ?? "")) ??
    tagged.at(-1) ??
    all.find(({ nodeGroup }) => nodeGroup && `${nodeGroup.fields.clusterName}/${nodeGroup.name}` === target) ??
    all.find(({ group }) => group.name === target || group.name === target.slice(target.indexOf("/") + 1));
  if (!found) throw notFound(`No group ${target} in the sandbox. Give cluster/name, or an Auto Scaling group's name.`);
  return found;
}

export function describeTarget(cloud: Cloud, target: string): object {
  const { group, nodeGroup } = locate(cloud, target);
  return { nodegroup: nodeGroup && describeNodeGroup(nodeGroup), autoScalingGroup: describeGroup(group) };
}

export const autoscaleSchema = z.strictObject({
  group: z.string(),
  size: z.int().nonnegative(),
  events: z.boolean().default(true),
});

export interface Autoscaled {
  autoScalingGroupName: string;
  from: number;
  to: number;
}

/** Acts as the Cluster Autoscaler does: one call to go up, one terminated instance at a time to go down. */
export function autoscale(cloud: Cloud, { group: target, size, events }: z.output<typeof autoscaleSchema>): Autoscaled {
  const { group } = locate(cloud, target);
  const { region, name } = group;
  const { min, max, desired: from } = group.size;
  if (size < min || size > max) {
    throw new AwsError(
      "ValidationError",
      `The autoscaler keeps ${target} between ${min} and ${max}; ${size} is outside.`,
    );
  }
  group.muted = !events;
  while (group.size.desired !== size) {
    const { desired } = group.size;
    const unlaunched = group.instances.length < desired;
    if (size > desired || unlaunched) {
      // Instances that never appeared are given up by lowering the number, with nothing to terminate.
      const DesiredCapacity = size > desired ? size : Math.max(size, group.instances.length);
      const input = { AutoScalingGroupName: name, DesiredCapacity, HonorCooldown: false };
      setDesiredCapacity(region, input);
      if (events) cloud.events.apiCall(region, "autoscaling", "SetDesiredCapacity", input);
    } else {
      const input = { InstanceId: group.instances.at(-1)?.InstanceId, ShouldDecrementDesiredCapacity: true };
      terminateInstance(region, input);
      if (events) cloud.events.apiCall(region, "autoscaling", "TerminateInstanceInAutoScalingGroup", input);
    }
  }
  group.muted = false;
  return { autoScalingGroupName: name, from, to: size };
}

export const bulkSchema = z.strictObject({
  ...placeShape,
  cluster: z.string().default("demo"),
  count: z.int().positive().max(10_000),
  prefix: z
    .string()
    .regex(/^[0-9A-Za-z][\w-]{0,50}$/)
    .default("bulk"),
  size: z.strictObject({ min: z.int(), max: z.int(), desired: z.int() }).default({ min: 0, max: 10, desired: 1 }),
  /** Tags each as nodetide tags its own. */
  owned: z.boolean().default(false),
});

export interface SeededGroup {
  nodeGroupName: string;
  autoScalingGroupName: string;
}

/** Active managed groups `prefix-0`, `prefix-1`…, at once, past the quota and without events. */
export function seedGroups(cloud: Cloud, options: z.output<typeof bulkSchema>): SeededGroup[] {
  const cluster = findCluster(cloud.region(options), options.cluster);
  const { facts, region } = cluster;
  const { amiType, releaseVersion, id } = findRelease(region, "AL2023_x86_64_STANDARD", facts.version, undefined);
  const size = checkedSize({}, options.size);
  const names = Array.from({ length: options.count }, (_, index) => `${options.prefix}-${index}`);
  const taken = names.find((name) => cluster.nodeGroups.has(name));
  if (taken) throw inUse(`Node group ${taken} exists; choose another prefix.`);
  cluster.nodeGroupQuota += names.length;
  return names.map((nodegroupName) => {
    const input = {
      clusterName: facts.name,
      nodegroupName,
      subnets: facts.subnetIds,
      nodeRole: facts.nodeRoleArn,
      tags: options.owned ? { [OWNER_TAG]: `${facts.name}/${nodegroupName}` } : undefined,
    };
    const { group, fields } = addNodeGroup(cluster, { input, size, amiType, releaseVersion, imageId: id });
    group.muted = true;
    group.converge("the node group was created");
    group.muted = false;
    fields.status = "ACTIVE";
    return { nodeGroupName: nodegroupName, autoScalingGroupName: group.name };
  });
}
