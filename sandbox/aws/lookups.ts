import { AwsError } from "./aws-error.ts";
import type { Region } from "./cloud.ts";

type Items<T> = { item?: T[] };

export interface TemplateData {
  imageId?: string;
  instanceType?: string;
  userData?: string;
  iamInstanceProfile?: unknown;
  instanceMarketOptions?: { marketType?: string };
  hibernationOptions?: { configured?: string };
  instanceInitiatedShutdownBehavior?: string;
  securityGroupIdSet?: Items<string>;
  networkInterfaceSet?: Items<{ subnetId?: string; groupSet?: unknown }>;
}

export interface Template {
  id: string;
  name: string;
  /** Always a number, whatever alias was asked for. */
  version: string;
  data: TemplateData;
}

/** Each look-up turns moto's refusal into the error that the calling service would give. */
export type Refuse = (message: string) => AwsError;

async function refusing<T>(lookup: Promise<T>, refuse: Refuse): Promise<T> {
  try {
    return await lookup;
  } catch (error) {
    throw error instanceof AwsError ? refuse(error.message) : error;
  }
}

export async function findTemplate(
  region: Region,
  wanted: { id?: string; name?: string; version?: string },
  refuse: Refuse,
): Promise<Template> {
  type Summary = Record<`launchTemplate${"Id" | "Name"}` | `${"default" | "latest"}VersionNumber`, string>;
  const { moto } = region.cloud;
  const missing = (): AwsError => refuse(`The launch template ${wanted.id ?? wanted.name} does not exist.`);
  const by = wanted.id ? "LaunchTemplateId.1" : "LaunchTemplateName.1";
  const { launchTemplates } = await refusing(
    moto.query<{ launchTemplates?: Items<Summary> }>(region, "ec2", "DescribeLaunchTemplates", {
      [by]: wanted.id ?? wanted.name ?? "",
    }),
    missing,
  );
  const summary = launchTemplates?.item?.[0];
  if (!summary) throw missing();
  const aliases = new Map([
    ["$Default", summary.defaultVersionNumber],
    ["$Latest", summary.latestVersionNumber],
  ]);
  const asked = wanted.version || "$Default";
  const version = aliases.get(asked) ?? asked;
  const noVersion = (): AwsError => refuse(`Launch template ${summary.launchTemplateId} has no version ${version}.`);
  if (!/^[1-9]\d*$/.test(version)) throw noVersion();
  const { launchTemplateVersionSet } = await refusing(
    moto.query<{ launchTemplateVersionSet?: Items<{ launchTemplateData?: TemplateData }> }>(
      region,
      "ec2",
      "DescribeLaunchTemplateVersions",
      { LaunchTemplateId: summary.launchTemplateId, "LaunchTemplateVersion.1": version },
    ),
    noVersion,
  );
  const found = launchTemplateVersionSet?.item?.[0];
  if (!found) throw noVersion();
  const data = found.launchTemplateData || {};
  return { id: summary.launchTemplateId, name: summary.launchTemplateName, version, data };
}

export async function learnSubnets(region: Region, ids: string[], refuse: Refuse): Promise<void> {
  for (const id of ids.filter((each) => !region.subnets.has(each))) {
    const { subnetSet } = await refusing(
      region.cloud.moto.query<{ subnetSet?: Items<{ availabilityZone: string; vpcId: string }> }>(
        region,
        "ec2",
        "DescribeSubnets",
        { "SubnetId.1": id },
      ),
      refuse,
    );
    const subnet = subnetSet?.item?.[0];
    if (!subnet) throw refuse(`The subnet ID '${id}' does not exist`);
    region.subnets.set(id, { zone: subnet.availabilityZone, vpcId: subnet.vpcId });
  }
}

export async function requireRole(region: Region, arn: string, refuse: Refuse): Promise<void> {
  const [, account, RoleName] = /^arn:aws:iam::(\d{12}):role\/(?:.*\/)?([^/]+)$/.exec(arn) ?? [];
  if (!RoleName) throw refuse(`${arn} is not the ARN of an IAM role.`);
  if (account !== region.account) throw refuse("Cross-account pass role is not allowed.");
  await refusing(region.cloud.moto.query(region, "iam", "GetRole", { RoleName }), refuse);
}
