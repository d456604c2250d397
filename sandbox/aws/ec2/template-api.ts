import { AwsError } from "../aws-error.ts";
import type { Handler, Region } from "../cloud.ts";
import { page } from "../paging.ts";
import { listOf } from "../query.ts";
import { type Filter, passes, tagSet } from "./filters.ts";
import {
  addTemplate,
  addVersion,
  type StoredTemplate,
  storedTemplate,
  type TagSpecification,
  type TemplateData,
  tagsFor,
  versionNumber,
} from "./templates.ts";

interface Named {
  LaunchTemplateId?: string;
  LaunchTemplateName?: string;
}
interface Paged {
  MaxResults?: string;
  NextToken?: string;
  Filter?: Filter[];
}
interface NewVersion extends Named {
  LaunchTemplateData?: TemplateData;
  VersionDescription?: string;
  ClientToken?: string;
}
interface Tagging {
  ResourceId?: string[];
  Tag?: TagSpecification["Tag"];
}

const USER_DATA_BYTES = 16_384;
const isTemplateId = (id: string): boolean => id.startsWith("lt-");

function find(region: Region, { LaunchTemplateId: id, LaunchTemplateName: name }: Named): StoredTemplate {
  if (Boolean(id) === Boolean(name)) {
    throw new AwsError("InvalidParameterCombination", "Specify either the launch template ID or its name.");
  }
  const template = storedTemplate(region, { id, name });
  if (template) return template;
  const code = id ? "InvalidLaunchTemplateId.NotFound" : "InvalidLaunchTemplateName.NotFoundException";
  throw new AwsError(code, `The specified launch template, ${id ?? name}, does not exist.`);
}

function existingVersion(template: StoredTemplate, version: string): number {
  const number = versionNumber(template, version);
  if (template.versions.has(number)) return number;
  throw new AwsError("InvalidLaunchTemplateId.VersionNotFound", `Could not find launch template version ${version}.`);
}

function checked(data: TemplateData = {}): TemplateData {
  const { UserData = "" } = data;
  if (!/^[A-Za-z0-9+/\s]*={0,2}\s*$/.test(UserData)) {
    throw new AwsError("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.");
  }
  if (Buffer.from(UserData, "base64").length > USER_DATA_BYTES) {
    throw new AwsError("InvalidUserData.Malformed", `User data is limited to ${USER_DATA_BYTES} bytes.`);
  }
  if (data.TagSpecification?.some(({ Tag }) => listOf(Tag).length === 0)) {
    throw new AwsError("InvalidParameterValue", "Tag specification must have at least one tag");
  }
  return data;
}

/** Replies name the request's fields in camel case, and its lists `…Set`. */
function replyNames(value: unknown, parent = ""): unknown {
  if (Array.isArray(value)) return value.map((item) => replyNames(item, parent));
  if (typeof value !== "object" || value === null) return value;
  const rename = (name: string, field: unknown): string => {
    if (parent === "NetworkInterface" && name === "SecurityGroupId") return "groupSet";
    if (name === "LicenseSpecification") return "licenseSet";
    return name.replace(/^./, (first) => first.toLowerCase()) + (Array.isArray(field) ? "Set" : "");
  };
  const given = Object.entries(value).filter(([, field]) => field !== "");
  return Object.fromEntries(given.map(([name, field]) => [rename(name, field), replyNames(field, name)]));
}

function renderTemplate(region: Region, template: StoredTemplate): object {
  return {
    launchTemplateId: template.id,
    launchTemplateName: template.name,
    createTime: template.created,
    createdBy: `arn:aws:iam::${region.account}:root`,
    defaultVersionNumber: template.defaultVersion,
    latestVersionNumber: versionNumber(template, "$Latest"),
    tagSet: tagSet(template.tags),
  };
}

function renderVersion(template: StoredTemplate, number: number): object {
  const version = template.versions.get(number);
  return {
    launchTemplateId: template.id,
    launchTemplateName: template.name,
    versionNumber: number,
    versionDescription: version?.description,
    createTime: version?.created,
    defaultVersion: number === template.defaultVersion,
    launchTemplateData: replyNames(version?.data),
  };
}

function paged<T>(name: string, all: T[], input: Paged, render: (item: T) => object): object {
  const badToken = (): AwsError => new AwsError("InvalidPaginationToken", "The pagination token is not valid.");
  const { items, next } = page(all, Number(input.MaxResults ?? 200), input.NextToken, badToken);
  return { [name]: items.map(render), nextToken: next };
}

function once(region: Region, token: string | undefined, write: () => object): object {
  const reply = (token && region.templateTokens.get(token)) || write();
  if (token) region.templateTokens.set(token, reply);
  return reply;
}

/** Nothing, so that moto gets the call, unless it is about launch templates. */
function retag(
  region: Region,
  input: Tagging,
  change: (tags: Map<string, string>, key: string, value?: string) => void,
): object | undefined {
  if (!listOf(input.ResourceId).some(isTemplateId)) return undefined;
  for (const { tags } of listOf(input.ResourceId).map((id) => find(region, { LaunchTemplateId: id }))) {
    for (const { Key, Value } of listOf(input.Tag)) change(tags, Key, Value);
  }
  return { return: true };
}

// moto's templates mix their own tags into version 1 and never update them, which the provider sees as a
// lasting difference and answers with a new version, and so a roll.
export const templateHandlers: Record<string, Handler> = {
  CreateLaunchTemplate: (region, input: NewVersion & { TagSpecification?: TagSpecification[] }) =>
    once(region, input.ClientToken, () => {
      const { LaunchTemplateName: name = "" } = input;
      if (!/^[\w().\-/]{3,128}$/.test(name)) {
        throw new AwsError(
          "InvalidLaunchTemplateName.MalformedException",
          "A name has 3-128 letters, digits or ().-/_",
        );
      }
      if (storedTemplate(region, { name })) {
        throw new AwsError("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.");
      }
      const template = addTemplate(region, name, checked(input.LaunchTemplateData), input.VersionDescription);
      template.tags = new Map(tagsFor(input.TagSpecification, "launch-template"));
      return { launchTemplate: renderTemplate(region, template) };
    }),

  CreateLaunchTemplateVersion: (region, input: NewVersion & { SourceVersion?: string }) =>
    once(region, input.ClientToken, () => {
      const template = find(region, input);
      const source = input.SourceVersion
        ? template.versions.get(existingVersion(template, input.SourceVersion))
        : undefined;
      const data = { ...source?.data, ...checked(input.LaunchTemplateData) };
      return { launchTemplateVersion: renderVersion(template, addVersion(template, data, input.VersionDescription)) };
    }),

  ModifyLaunchTemplate(region, input: Named & { SetDefaultVersion?: string }) {
    const template = find(region, input);
    template.defaultVersion = existingVersion(template, input.SetDefaultVersion ?? "$Default");
    return { launchTemplate: renderTemplate(region, template) };
  },

  DeleteLaunchTemplate(region, input: Named) {
    const template = find(region, input);
    region.templates.delete(template.id);
    return { launchTemplate: renderTemplate(region, template) };
  },

  DeleteLaunchTemplateVersions(region, input: Named & { LaunchTemplateVersion?: string[] }) {
    const template = find(region, input);
    const deleted: object[] = [];
    const kept: object[] = [];
    for (const number of listOf(input.LaunchTemplateVersion).map(Number)) {
      const item = { launchTemplateId: template.id, launchTemplateName: template.name, versionNumber: number };
      const code = template.versions.has(number) ? "unexpectedError" : "launchTemplateVersionDoesNotExist";
      if (number !== template.defaultVersion && template.versions.delete(number)) deleted.push(item);
      else kept.push({ ...item, responseError: { code, message: "The version is the default, or does not exist." } });
    }
    return {
      successfullyDeletedLaunchTemplateVersionSet: deleted,
      unsuccessfullyDeletedLaunchTemplateVersionSet: kept,
    };
  },

  DescribeLaunchTemplates(region, input: Paged & { LaunchTemplateId?: string[]; LaunchTemplateName?: string[] }) {
    const named = [
      ...listOf(input.LaunchTemplateId).map((id) => find(region, { LaunchTemplateId: id })),
      ...listOf(input.LaunchTemplateName).map((name) => find(region, { LaunchTemplateName: name })),
    ];
    const found = (named.length > 0 ? named : [...region.templates.values()]).filter(({ name, tags }) =>
      passes(input.Filter, { "launch-template-name": name }, tags),
    );
    return paged("launchTemplates", found, input, (template) => renderTemplate(region, template));
  },

  DescribeLaunchTemplateVersions(
    region,
    input: Named & Paged & { LaunchTemplateVersion?: string[]; MinVersion?: string; MaxVersion?: string },
  ) {
    const template = find(region, input);
    const asked = listOf(input.LaunchTemplateVersion).map((version) => existingVersion(template, version));
    const numbers = (asked.length > 0 ? asked : [...template.versions.keys()].reverse())
      .filter((number) => number >= Number(input.MinVersion ?? 1) && number <= Number(input.MaxVersion ?? number))
      .filter((number) => passes(input.Filter, { "is-default-version": String(number === template.defaultVersion) }));
    return paged("launchTemplateVersionSet", numbers, input, (number) => renderVersion(template, number));
  },

  CreateTags: (region, input: Tagging) => retag(region, input, (tags, key, value) => tags.set(key, value ?? "")),
  DeleteTags: (region, input: Tagging) =>
    retag(region, input, (tags, key, value) => (value === undefined || value === tags.get(key)) && tags.delete(key)),
};
