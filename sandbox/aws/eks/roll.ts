import type { TemplateData } from "../ec2/templates.ts";
import type { Failure } from "../outcomes.ts";
import type { NodeGroup } from "./model.ts";
import { copyTemplate } from "./template-copy.ts";

/** The phases of a managed node group's version update: set up, scale up, upgrade, scale down. */
export async function roll(
  { cluster, group, fields, name }: NodeGroup,
  target: { imageId: string; data: TemplateData | undefined },
  force: boolean,
): Promise<Failure | undefined> {
  const { clock, outcomes } = group.region.cloud;
  const planned = outcomes.take("roll", name);
  const outdated = [...group.instances];
  const { source, scaleUps } = group;
  const instanceType = target.data?.InstanceType ?? source.instanceType;
  group.source = copyTemplate(cluster, source.template.LaunchTemplateName ?? "", { ...target, instanceType });

  const { maxUnavailable, maxUnavailablePercentage = 0, updateStrategy } = fields.updateConfig ?? {};
  const atOnce = maxUnavailable ?? Math.ceil((group.size.desired * maxUnavailablePercentage) / 100);
  const launchesFirst = updateStrategy !== "MINIMAL" && outdated.length > 0;
  const surge = launchesFirst ? Math.max(2 * group.zones.length, atOnce) : 0;
  group.resize({ max: group.size.max + surge, desired: group.size.desired + surge });
  await clock.wait("rollMs");

  let failure = force && planned?.code === "PodEvictionFailure" ? undefined : planned;
  if (!failure && !group.launchFailure) group.replace(outdated, "the node group was updated");
  if (group.launchFailure) failure = { code: "NodeCreationFailure", message: group.launchFailure.message };
  if (failure) {
    group.source = source;
    // The nodes that were added for the roll are the ones to go.
    group.instances.sort((a, b) => Number(outdated.includes(a)) - Number(outdated.includes(b)));
  } else if (group.settings.MixedInstancesPolicy?.LaunchTemplate) {
    group.settings.MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification = group.source.template;
  }

  // EKS gives up on restoring the size when it finds that the autoscaler has been scaling up.
  for (let step = 0; step < surge && group.scaleUps === scaleUps; step++) {
    const { min, max, desired } = group.size;
    group.resize({ max: Math.max(max - 1, min), desired: Math.max(desired - 1, min) });
  }
  return failure;
}
