import type { LaunchSource } from "../auto-scaling/group.ts";
import { addTemplate, addVersion, storedTemplate, type TemplateData } from "../ec2/templates.ts";
import type { Cluster } from "./model.ts";

/**
 * EKS launches from a template of its own: the user's, with the AMI filled in, and with the cluster security
 * group only if the user named none. Each call adds a version to it.
 */
export function copyTemplate(
  { region, facts }: Cluster,
  name: string,
  from: { data: TemplateData | undefined; imageId: string; instanceType: string },
): LaunchSource {
  const { data = {}, imageId, instanceType } = from;
  const hasGroups = data.SecurityGroupId || data.NetworkInterface?.some((each) => each.SecurityGroupId);
  const copy = { ...data, ImageId: imageId, ...(!hasGroups && { SecurityGroupId: [facts.clusterSecurityGroupId] }) };
  const existing = storedTemplate(region, { name });
  if (existing) addVersion(existing, copy);
  const { id, lastNumber } = existing ?? addTemplate(region, name, copy);
  const template = { LaunchTemplateId: id, LaunchTemplateName: name, Version: String(lastNumber) };
  return { template, data: copy, instanceType };
}
