import { eventually } from "../../support/service.ts";
import type { World } from "../../support/world.ts";

/** An id that AWS chose when the fixture was recorded, and the one that it chose now. */
type NewId = [recorded: string, present: string];

async function createTemplate({ ec2 }: World, { name, imageId }: any) {
  const data = { ImageId: imageId || undefined, EbsOptimized: true };
  const made = await ec2.createLaunchTemplate({ LaunchTemplateName: name, LaunchTemplateData: data });
  return made.LaunchTemplate!.LaunchTemplateId!;
}

async function createManaged(world: World, group: any, templateId: string): Promise<NewId> {
  const { clusterName, nodeGroupName, scalingConfig, instanceTypes, releaseVersion, labels, taints, tags } = group;
  await world.eks.createNodegroup({
    ...{ clusterName, scalingConfig, instanceTypes, releaseVersion, labels, taints, tags },
    nodegroupName: nodeGroupName,
    subnets: world.cluster.subnetIds,
    nodeRole: world.cluster.nodeRoleArn,
    launchTemplate: { id: templateId, version: "1" },
  });
  const describe = () => world.describe(`${clusterName}/${nodeGroupName}`);
  await eventually(async () => (await describe()).nodegroup?.status === "ACTIVE", nodeGroupName);
  return [group.resources[0].autoscalingGroups[0].name, (await describe()).autoScalingGroup.AutoScalingGroupName!];
}

async function createSelfManaged(world: World, group: any, templateId: string) {
  await world.autoscaling.createAutoScalingGroup({
    AutoScalingGroupName: group.name,
    LaunchTemplate: { LaunchTemplateId: templateId, Version: "1" },
    MinSize: group.minSize,
    MaxSize: group.maxSize,
    DesiredCapacity: group.desiredCapacity,
    VPCZoneIdentifier: world.cluster.subnetIds.join(),
    Tags: group.tags.map(({ key, value }: any) => ({ Key: key, Value: value, PropagateAtLaunch: false })),
  });
}

/** Makes as much of a stack's group as nodetide reads from AWS. A preview compares the rest with the state alone. */
export async function createBareGroup(world: World, state: any): Promise<NewId[]> {
  const outputsOf = (wanted: string) => state.deployment.resources.find(({ type }: any) => type === wanted)?.outputs;
  const template = outputsOf("aws:ec2/launchTemplate:LaunchTemplate");
  if (!template) return [];
  const templateId = await createTemplate(world, template);
  const ids: NewId[] = [[template.id, templateId]];
  const managed = outputsOf("aws:eks/nodeGroup:NodeGroup");
  if (managed) ids.push(await createManaged(world, managed, templateId));
  else await createSelfManaged(world, outputsOf("aws:autoscaling/group:Group"), templateId);
  return ids;
}
