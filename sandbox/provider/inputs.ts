import { createHash, randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Path } from "./diff.ts";
import type { Shape, TypeSchema } from "./schema.ts";
import { type Bag, DEFAULTS, isBag, mapItems, shownShape, type Value } from "./values.ts";

// Defaults that the official plugin adds to those of the upstream provider.
const PULUMI_DEFAULTS: Record<string, Bag> = { aws_security_group: { description: "Managed by Pulumi" } };

/** The input that the official plugin fills with a generated name when it is left out. */
function nameField({ type, shape }: TypeSchema): string | undefined {
  const key = type === "aws_eks_node_group" ? "node_group_name" : "name";
  return shape.fields.find((field) => field.key === key && field.input && field.shape.kind === "string")?.name;
}

function filledIn(inputs: Bag): Value[] {
  const names = inputs[DEFAULTS];
  return Array.isArray(names) ? names : [];
}

/** Two resources cannot share a name, so the official plugin replaces such a one by deleting it first. */
export function isNamedByHand(schema: TypeSchema, inputs: Bag): boolean {
  const name = nameField(schema);
  return name !== undefined && (inputs[name] ?? null) !== null && !filledIn(inputs).includes(name);
}

function tidy(shape: Shape, value: Value): Value {
  if ("of" in shape) return mapItems(value, (item) => tidy(shape.of, item));
  if (shape.kind !== "object" || !isBag(value)) return value;
  const tidied: Bag = { [DEFAULTS]: [] };
  for (const [name, inner] of Object.entries(value)) {
    const field = shape.fields.find((candidate) => candidate.name === name);
    if (inner !== null) tidied[name] = field ? tidy(shownShape(field), inner) : inner;
  }
  return tidied;
}

/** The inputs as they go into the state: no nulls, a generated name if need be, and the list of what was filled in. */
export function withDefaults(schema: TypeSchema, olds: Bag, news: Bag, logicalName: string, seed: Uint8Array): Bag {
  const inputs = tidy(schema.shape, news) as Bag;
  const defaults = { ...PULUMI_DEFAULTS[schema.type] };
  const name = nameField(schema);
  if (name && inputs[`${name}Prefix`] === undefined) {
    const suffix = createHash("sha256")
      .update(seed.length > 0 ? seed : randomBytes(8))
      .digest("hex")
      .slice(0, 7);
    const generatedBefore = filledIn(olds).includes(name) || !(DEFAULTS in olds);
    defaults[name] = (generatedBefore && olds[name]) || `${logicalName}-${suffix}`;
  }
  const missing = Object.entries(defaults).filter(([key]) => inputs[key] === undefined);
  return { ...inputs, ...Object.fromEntries(missing), [DEFAULTS]: missing.map(([key]) => key).sort() };
}

/** Names in `value` that the provider's schema does not have, as paths. */
export function strangers(shape: Shape, value: Value, path = ""): string[] {
  if (value === null || typeof value !== "object") return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    if ("of" in shape) return strangers(shape.of, inner, `${path}[${key}]`);
    if (shape.kind !== "object" || Array.isArray(value) || key.startsWith("__") || inner === null) return [];
    const field = shape.fields.find(({ name }) => name === key);
    const at = path ? `${path}.${key}` : key;
    return field ? strangers(shownShape(field), inner, at) : [at];
  });
}

function isZero(value: Value): boolean {
  return !value || (typeof value === "object" && Object.keys(value).every((key) => key === DEFAULTS));
}

/** The inputs of an imported resource: every output that is also an input, unless it is optional and empty. */
export function inputsOfImport(shape: Shape, outputs: Value): Value {
  if ("of" in shape) return mapItems(outputs, (item) => inputsOfImport(shape.of, item));
  if (shape.kind !== "object" || !isBag(outputs)) return outputs;
  const inputs: Bag = { [DEFAULTS]: [] };
  for (const field of shape.fields.filter(({ input }) => input)) {
    const value = inputsOfImport(shownShape(field), outputs[field.name] ?? null);
    if (field.required || !isZero(value)) inputs[field.name] = value;
  }
  return inputs;
}

/** Inputs without the field that Terraform's `path` leads to. */
export function withoutPath(shape: Shape, inputs: Value, [step, ...rest]: Path): Value {
  if ("of" in shape && Array.isArray(inputs)) {
    return inputs.map((item, index) => (index === step ? withoutPath(shape.of, item, rest) : item));
  }
  const field = shape.kind === "object" ? shape.fields.find(({ key }) => key === step) : undefined;
  if (!field || !isBag(inputs)) return inputs;
  const { [field.name]: inner, ...others } = inputs;
  if (rest.length === 0 || inner === undefined) return others;
  return { ...others, [field.name]: withoutPath(shownShape(field), inner, field.one ? rest.slice(1) : rest) };
}

/** A refresh gives new values to the inputs that were set, and adds none. */
export function inputsAfterRefresh(shape: Shape, inputs: Value, outputs: Value): Value {
  if ("of" in shape && Array.isArray(inputs) && Array.isArray(outputs)) {
    const refreshed = (item: Value, output: Value): Value => inputsAfterRefresh(shape.of, item, output);
    if (shape.kind === "list")
      return inputs.slice(0, outputs.length).map((item, at) => refreshed(item, outputs[at] ?? null));
    // A set comes back in any order: unchanged items find their twin, and the others share what is left.
    const isTwin = (item: Value, output: Value): boolean =>
      isDeepStrictEqual(refreshed(item, output), refreshed(item, item));
    const spare = outputs.filter((output) => !inputs.some((item) => isTwin(item, output)));
    return inputs.flatMap((item) => {
      const output = outputs.find((candidate) => isTwin(item, candidate)) ?? spare.shift();
      return output === undefined ? [] : [refreshed(item, output)];
    });
  }
  if (!isBag(inputs) || !isBag(outputs)) return outputs;
  const entries = Object.entries(inputs).flatMap(([name, value]): [string, Value][] => {
    const field = shape.kind === "object" ? shape.fields.find((candidate) => candidate.name === name) : undefined;
    const inner = "of" in shape ? shape.of : field && shownShape(field);
    const output = outputs[name] ?? null;
    return inner && output !== null ? [[name, inputsAfterRefresh(inner, value, output)]] : [];
  });
  return Object.fromEntries(entries);
}
