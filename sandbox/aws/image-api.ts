import { AwsError } from "./aws-error.ts";
import type { Handler, Region } from "./cloud.ts";
import { type Filter, passes } from "./ec2/filters.ts";
import { disksOf, type Image } from "./images.ts";
import { page } from "./paging.ts";
import { listOf } from "./query.ts";

const isPublic = (name: unknown): boolean => /^\/aws\/service\/(eks|bottlerocket|ami-windows-latest)\b/.test(`${name}`);

function parameter(region: Region, Name: string): object | undefined {
  const Value = region.cloud.images.parameters.get(Name);
  if (Value === undefined) return undefined;
  const ARN = `arn:aws:ssm:${region.region}::parameter${Name}`;
  return { Name, Value, ARN, Type: "String", DataType: "text", Version: 1, LastModifiedDate: 1_760_000_000 };
}

/** SSM's public AMI parameters. Every other parameter is moto's. */
export const ssmHandlers: Record<string, Handler> = {
  GetParameter(region, { Name }: { Name: string }) {
    if (!isPublic(Name)) return undefined;
    const Parameter = parameter(region, Name);
    if (!Parameter) throw new AwsError("ParameterNotFound", `Parameter ${Name} not found.`);
    return { Parameter };
  },

  async GetParameters(region, input: { Names?: string[] }) {
    const names = listOf(input.Names);
    if (!names.some(isPublic)) return undefined;
    const own = names.filter((name) => !isPublic(name));
    const stored = own.length > 0 ? await storedParameters(region, { ...input, Names: own }) : [];
    const Parameters = [...names.flatMap((name) => parameter(region, name) ?? []), ...stored] as { Name: string }[];
    return { Parameters, InvalidParameters: names.filter((name) => !Parameters.some(({ Name }) => Name === name)) };
  },

  GetParametersByPath(region, input: { Path: string; Recursive?: boolean; MaxResults?: number; NextToken?: string }) {
    if (!isPublic(input.Path)) return undefined;
    const prefix = input.Path.replace(/\/?$/, "/");
    const names = [...region.cloud.images.parameters.keys()].filter(
      (name) => name.startsWith(prefix) && (input.Recursive || !name.includes("/", prefix.length)),
    );
    const badToken = (): AwsError => new AwsError("InvalidNextToken", "The specified token is not valid.");
    const { items, next } = page(names, input.MaxResults ?? 10, input.NextToken, badToken);
    return { Parameters: items.map((name) => parameter(region, name)), NextToken: next };
  },
};

async function storedParameters(region: Region, input: object): Promise<object[]> {
  const reply = await region.cloud.moto.forward({
    method: "POST",
    target: "/",
    headers: {
      authorization: `AWS4-HMAC-SHA256 Credential=front/20200101/${region.region}/ssm/aws4_request, Signature=0`,
      "content-type": "application/x-amz-json-1.1",
      "x-amz-target": "AmazonSSM.GetParameters",
      "x-moto-account-id": region.account,
    },
    body: Buffer.from(JSON.stringify(input)),
  });
  return JSON.parse(reply.body.toString()).Parameters ?? [];
}

interface DescribeImagesInput {
  ImageId?: string[];
  Owner?: string[];
  Filter?: Filter[];
}

const OWNER = "602401143452";

function filterFields(image: Image): Record<string, string> {
  return {
    name: image.name,
    "image-id": image.id,
    architecture: image.architecture,
    state: "available",
    "owner-alias": "amazon",
    "owner-id": OWNER,
    "virtualization-type": "hvm",
    "root-device-type": "ebs",
  };
}

/** Answers for the EKS-optimised AMIs; a search that finds none of them is moto's. */
export function describeImages(region: Region, input: DescribeImagesInput): object | undefined {
  const { byId } = region.cloud.images;
  const ids = listOf(input.ImageId);
  if (input.Owner && !listOf(input.Owner).some((owner) => owner === "amazon" || owner === OWNER)) return undefined;
  const candidates = ids.length > 0 ? ids.flatMap((id) => byId.get(id) ?? []) : [...byId.values()];
  const found = candidates.filter((image) => passes(input.Filter, filterFields(image)));
  return found.length > 0 ? { imagesSet: found.map(renderImage) } : undefined;
}

function renderImage(image: Image): object {
  const windows = image.amiType.startsWith("WINDOWS");
  const disks = disksOf(image);
  return {
    imageId: image.id,
    name: image.name,
    imageLocation: `amazon/${image.name}`,
    imageState: "available",
    imageOwnerId: OWNER,
    imageOwnerAlias: "amazon",
    creationDate: image.date,
    isPublic: true,
    architecture: image.architecture,
    imageType: "machine",
    platform: windows ? "windows" : undefined,
    platformDetails: windows ? "Windows" : "Linux/UNIX",
    rootDeviceType: "ebs",
    rootDeviceName: Object.keys(disks)[0],
    virtualizationType: "hvm",
    blockDeviceMapping: Object.entries(disks).map(([deviceName, volumeSize]) => ({
      deviceName,
      ebs: { volumeSize, volumeType: "gp3", deleteOnTermination: true, encrypted: false },
    })),
  };
}
