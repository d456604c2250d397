import { randomBytes } from "node:crypto";
import type { Region } from "../cloud.ts";
import { disksOf } from "../images.ts";
import type { Refuse } from "../lookups.ts";

export interface TagSpecification {
  ResourceType?: string;
  Tag?: { Key: string; Value?: string }[];
}

/** Launch template data under the names that it has on the wire. Other fields are kept as they came. */
export interface TemplateData {
  ImageId?: string;
  InstanceType?: string;
  UserData?: string;
  IamInstanceProfile?: unknown;
  InstanceMarketOptions?: { MarketType?: string };
  HibernationOptions?: { Configured?: string };
  InstanceInitiatedShutdownBehavior?: string;
  SecurityGroupId?: string[];
  NetworkInterface?: { SubnetId?: string; SecurityGroupId?: string[] }[];
  BlockDeviceMapping?: { DeviceName?: string; Ebs?: { VolumeSize?: string } }[];
  TagSpecification?: TagSpecification[];
}

export interface StoredTemplate {
  id: string;
  name: string;
  created: Date;
  tags: Map<string, string>;
  defaultVersion: number;
  /** Numbers are not reused, even after the newest version is deleted. */
  lastNumber: number;
  versions: Map<number, { data: TemplateData; description: string | undefined; created: Date }>;
}

/** One version of a template. */
export interface Template {
  id: string;
  name: string;
  /** Always a number, whatever alias was asked for. */
  version: string;
  data: TemplateData;
}

export function addTemplate(region: Region, name: string, data: TemplateData, description?: string): StoredTemplate {
  const id = `lt-0${randomBytes(8).toString("hex")}`;
  const template = {
    id,
    name,
    created: new Date(),
    tags: new Map(),
    defaultVersion: 1,
    lastNumber: 0,
    versions: new Map(),
  };
  addVersion(template, data, description);
  region.templates.set(id, template);
  return template;
}

export function addVersion(template: StoredTemplate, data: TemplateData, description?: string): number {
  template.versions.set(++template.lastNumber, { data, description, created: new Date() });
  return template.lastNumber;
}

export function storedTemplate(
  region: Region,
  { id, name }: { id?: string; name?: string },
): StoredTemplate | undefined {
  return id ? region.templates.get(id) : region.templates.values().find((template) => template.name === name);
}

export function versionNumber(template: StoredTemplate, version: string): number {
  if (version === "$Latest") return Math.max(...template.versions.keys());
  return version === "$Default" ? template.defaultVersion : Number(version);
}

export function findTemplate(
  region: Region,
  wanted: { id?: string; name?: string; version?: string },
  refuse: Refuse,
): Template {
  const template = storedTemplate(region, wanted);
  if (!template) throw refuse(`The launch template ${wanted.id ?? wanted.name} does not exist.`);
  const number = versionNumber(template, wanted.version || "$Default");
  const data = template.versions.get(number)?.data;
  if (!data) throw refuse(`Launch template ${template.id} has no version ${wanted.version}.`);
  return { id: template.id, name: template.name, version: String(number), data };
}

export function tagsFor(specifications: TagSpecification[] | undefined, type: string): [string, string][] {
  return (specifications ?? [])
    .filter(({ ResourceType }) => ResourceType === type)
    .flatMap(({ Tag = [] }) => Tag.map(({ Key, Value = "" }): [string, string] => [Key, Value]));
}

/** Why EC2 would not launch this image with the template's root volume, if it would not. */
export function volumeFault(region: Region, imageId: string, data: TemplateData | undefined): string | undefined {
  const image = region.cloud.images.byId.get(imageId);
  const [device, least = 0] = (image && Object.entries(disksOf(image))[0]) ?? [];
  const size = Number(data?.BlockDeviceMapping?.find(({ DeviceName }) => DeviceName === device)?.Ebs?.VolumeSize);
  return size < least ? `Volume of size ${size}GB is smaller than snapshot, expect size>= ${least}GB` : undefined;
}
