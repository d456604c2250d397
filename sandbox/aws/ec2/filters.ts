import { AwsError } from "../aws-error.ts";
import { listOf } from "../query.ts";

export interface Filter {
  Name: string;
  Value?: string[];
}

function fits(text: string, pattern: string): boolean {
  const source = pattern
    .replace(/[^\w*?]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".");
  return new RegExp(`^${source}$`, "s").test(text);
}

/** EC2's filters: all must match, each by any of its values, with `*` and `?` as wildcards. */
export function passes(
  filters: Filter[] | undefined,
  fields: Record<string, string | undefined>,
  tags = new Map<string, string>(),
): boolean {
  const valuesOf = (name: string): (string | undefined)[] => {
    if (name === "tag-key") return [...tags.keys()];
    if (name.startsWith("tag:")) return [tags.get(name.slice("tag:".length))];
    if (Object.hasOwn(fields, name)) return [fields[name]];
    throw new AwsError("InvalidParameterValue", `The sandbox does not have the filter '${name}' here.`);
  };
  return listOf(filters).every(({ Name, Value }) =>
    valuesOf(Name).some((text) => text !== undefined && listOf(Value).some((pattern) => fits(text, pattern))),
  );
}

export function tagSet(tags: Map<string, string>): object[] {
  return [...tags].map(([key, value]) => ({ key, value }));
}
