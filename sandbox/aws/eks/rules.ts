import type * as sdk from "@aws-sdk/client-eks";
import type { Size } from "../auto-scaling/group.ts";
import { AwsError } from "../aws-error.ts";
import type { Region } from "../cloud.ts";
import { findTemplate, type Template } from "../ec2/templates.ts";
import type { Image } from "../images.ts";
import { badParameter, badRequest } from "./model.ts";

const WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?";
const KEY = new RegExp(`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?${WORD}$`);
const VALUE = new RegExp(`^${WORD}$`);
const RESERVED = ["kubernetes.io/", "k8s.io/", "eks.amazonaws.com/"];
const NODES_PER_GROUP = 450;

const fits = (text: unknown, pattern: RegExp): boolean =>
  typeof text === "string" && text.length <= 63 && pattern.test(text);

export function checkLabels(labels: Record<string, string> = {}): void {
  for (const [key, value] of Object.entries(labels)) {
    if (!fits(key, KEY)) throw badParameter(`Label key '${key}' is not a Kubernetes label key of 1-63 characters`);
    if (!fits(value, VALUE)) throw badParameter(`Label '${key}' needs a Kubernetes label value of 1-63 characters`);
    if (RESERVED.some((prefix) => key.startsWith(prefix))) {
      throw badParameter(`Label cannot start with reserved prefixes [${RESERVED.join(", ")}]`);
    }
  }
}

/** Labels that the API lets through and kubelet refuses, so that nodes never join. */
export function stopsKubelet(labels: Record<string, string> = {}): boolean {
  const allowed = /(^|\.)(kubelet|node)\.kubernetes\.io\/|^(topology|beta|failure-domain\.beta)\.kubernetes\.io\//;
  return Object.keys(labels).some((key) => /\.(kubernetes|k8s)\.io\//.test(key) && !allowed.test(key));
}

export const taintId = ({ key, effect }: sdk.Taint): string => `${key}:${effect}`;

export function checkTaints(taints: sdk.Taint[] = []): void {
  if (taints.length > 50) throw badParameter("A node group can have at most 50 taints");
  for (const { key, value, effect = "" } of taints) {
    if (!fits(key, KEY)) throw badParameter(`Taint key '${key}' is not a Kubernetes key of 1-63 characters`);
    if (value && !fits(value, VALUE)) throw badParameter(`The value of taint '${key}' is not valid`);
    if (!["NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE"].includes(effect)) {
      throw badParameter(`Taint effect '${effect}' must be NO_SCHEDULE, NO_EXECUTE or PREFER_NO_SCHEDULE`);
    }
  }
  if (new Set(taints.map(taintId)).size < taints.length) throw badParameter("Taints must differ in key or effect");
}

export function checkTags(tags: Record<string, string> = {}, refuse = badParameter): void {
  if (Object.keys(tags).length > 50) throw refuse("A resource can have at most 50 tags");
  for (const [key, value] of Object.entries(tags)) {
    if (key.length < 1 || key.length > 128 || value.length > 256) throw refuse(`Tag '${key}' is empty or too long`);
    if (/^aws:/i.test(key)) throw refuse("Tag keys cannot start with the reserved prefix aws:");
  }
}

/** EKS never clamps: the sizes sent, with the present ones for the rest, must agree. */
export function checkedSize(config: sdk.NodegroupScalingConfig, present: Size): Size {
  const { minSize: min = present.min, maxSize: max = present.max, desiredSize: desired = present.desired } = config;
  if (![min, max, desired].every(Number.isInteger) || min < 0 || desired < 0 || max < 1) {
    throw badParameter("minSize and desiredSize must be 0 or more, and maxSize 1 or more");
  }
  if (min > max) throw badParameter(`Minimum capacity ${min} can't be greater than maximum capacity ${max}`);
  if (min > desired) throw badParameter(`Minimum capacity ${min} can't be greater than desired size ${desired}`);
  if (desired > max) throw badParameter(`Desired capacity ${desired} can't be greater than max size ${max}`);
  if ((config.maxSize ?? 0) > NODES_PER_GROUP) {
    throw new AwsError("ResourceLimitExceededException", `maxSize can't be greater than ${NODES_PER_GROUP}`);
  }
  return { min, max, desired };
}

export function checkUpdateConfig(config: sdk.NodegroupUpdateConfig = {}): void {
  const limits = [config.maxUnavailable, config.maxUnavailablePercentage].filter((limit) => limit !== undefined);
  if (limits.length > 1) throw badParameter("Give maxUnavailable or maxUnavailablePercentage, not both");
  if (limits.some((limit) => !(limit >= 1 && limit <= 100))) throw badParameter("maxUnavailable must be 1-100");
  if (!["DEFAULT", "MINIMAL"].includes(config.updateStrategy ?? "DEFAULT")) {
    throw badParameter("updateStrategy must be DEFAULT or MINIMAL");
  }
}

export function checkedTemplate(
  region: Region,
  wanted: sdk.LaunchTemplateSpecification,
  groupHasTypes: boolean,
): Template {
  if (Boolean(wanted.id) === Boolean(wanted.name)) {
    throw badParameter("Either provide launch template ID or launch template name in the request.");
  }
  const template = findTemplate(region, wanted, badParameter);
  const { data } = template;
  const interfaces = data.NetworkInterface ?? [];
  const forbidden = {
    "an IAM instance profile": data.IamInstanceProfile,
    "a subnet": interfaces.some((each) => each.SubnetId),
    "Spot market options": data.InstanceMarketOptions?.MarketType === "spot",
    hibernation: data.HibernationOptions?.Configured === "true",
    "a shutdown behavior": data.InstanceInitiatedShutdownBehavior,
    "security groups both for the instance and for a network interface":
      data.SecurityGroupId && interfaces.some((each) => each.SecurityGroupId),
    "an instance type when the node group has instance types": data.InstanceType && groupHasTypes,
  };
  for (const [what, present] of Object.entries(forbidden)) {
    if (present) throw badRequest(`The launch template must not specify ${what}.`);
  }
  return template;
}

/** EKS merges its own user data into an Amazon Linux template's, which therefore has to be MIME. */
export function userDataFault(amiType: string, template: Template | undefined): string | undefined {
  const text = Buffer.from(template?.data.UserData ?? "", "base64").toString();
  const unmergeable = amiType.startsWith("AL2") && text !== "" && !/^content-type:\s*multipart\/mixed/im.test(text);
  return unmergeable ? "User data was not in the MIME multipart format." : undefined;
}

export function findRelease(region: Region, amiType: string, version: string, release: string | undefined): Image {
  const releases = region.cloud.images.releases(amiType, version);
  if (releases.length === 0) throw badParameter(`AMI Type ${amiType} is not supported for Kubernetes ${version}`);
  const image = release ? releases.find((each) => each.releaseVersion === release) : releases.at(-1);
  if (!image) throw badParameter(`Requested release version ${release} is not valid for Kubernetes ${version}.`);
  return image;
}

export function checkInstanceTypes(types: string[], amiType: string): void {
  if (types.length > 20) throw badParameter("A node group can have at most 20 instance types");
  for (const type of types) {
    if (!/^[a-z][a-z0-9-]*\.[a-z0-9-]+$/.test(type)) throw badParameter(`Instance type ${type} is not valid`);
    const arm = /^(a1|[a-z]+\d+g[a-z-]*)\./.test(type);
    if (amiType !== "CUSTOM" && arm !== amiType.includes("ARM_64")) {
      throw badParameter(`[${type}] is not a valid instance type for requested amiType ${amiType}`);
    }
  }
}
