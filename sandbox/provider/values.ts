import { decode, ExtensionCodec, encode } from "@msgpack/msgpack";
import type { Encoded } from "./protocol.ts";
import type { Field, ObjectShape, Shape } from "./schema.ts";

/** A value on either side. Both use Pulumi's marker for what a preview cannot know yet. */
export type Value = null | string | number | boolean | Value[] | Bag;
export type Bag = { [key: string]: Value };

export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
/** Lists, inside each object of checked inputs, the fields that the provider filled in. */
export const DEFAULTS = "__defaults";

const SIGNATURE = "4dabf18193072939515e22adb298388d";
const SECRET = "1b47061264138c4ac30d75fd1eb44270";

export function isBag(value: Value | undefined): value is Bag {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function mapBag(bag: Bag, change: (value: Value, key: string) => Value): Bag {
  return Object.fromEntries(Object.entries(bag).map(([key, value]) => [key, change(value, key)]));
}

export function withoutSecrets(value: Value): Value {
  if (Array.isArray(value)) return value.map(withoutSecrets);
  if (!isBag(value)) return value;
  return value[SIGNATURE] === SECRET ? withoutSecrets(value.value ?? null) : mapBag(value, withoutSecrets);
}

/** The shape that Pulumi shows for a field. */
export function shownShape(field: Field): Shape {
  return field.one && "of" in field.shape ? field.shape.of : field.shape;
}

/** Applies `change` to each item of a list, set or map. */
export function mapItems(value: Value, change: (item: Value) => Value): Value {
  if (Array.isArray(value)) return value.map((item) => change(item));
  return isBag(value) ? mapBag(value, (item) => change(item)) : value;
}

/** Wraps the values of sensitive fields, in a value of Pulumi's shape. */
export function markSecrets(shape: Shape, value: Value): Value {
  if ("of" in shape) return mapItems(value, (item) => markSecrets(shape.of, item));
  if (shape.kind !== "object" || !isBag(value)) return value;
  return mapBag(value, (inner, name) => {
    const field = shape.fields.find((candidate) => candidate.name === name);
    if (!field || inner === null || inner === UNKNOWN) return inner;
    return field.sensitive ? { [SIGNATURE]: SECRET, value: inner } : markSecrets(shownShape(field), inner);
  });
}

function mismatch(path: string, expected: string): never {
  throw new Error(`${path} must be ${expected}`);
}

function fieldToTerraform(field: Field, value: Value, path: string): Value {
  if (value === null) {
    if (field.block && field.shape.kind === "map") return {};
    return field.block && "of" in field.shape ? [] : null;
  }
  const converted = toTerraform(shownShape(field), value, path);
  return field.one && value !== UNKNOWN ? [converted] : converted;
}

export function objectToTerraform(shape: ObjectShape, bag: Bag, path = ""): Bag {
  return Object.fromEntries(
    shape.fields.map((field) => [
      field.key,
      fieldToTerraform(field, bag[field.name] ?? null, path ? `${path}.${field.name}` : field.name),
    ]),
  );
}

/** Scalars are converted as the official bridge does: `version: 3` is accepted where a string is wanted. */
function toTerraform(shape: Shape, value: Value, path: string): Value {
  if (value === null || value === UNKNOWN) return value;
  switch (shape.kind) {
    case "object":
      return isBag(value) ? objectToTerraform(shape, value, path) : mismatch(path, "an object");
    case "map": {
      if (!isBag(value)) return mismatch(path, "a map");
      const entries = Object.entries(value).filter(([key, item]) => key !== DEFAULTS && item !== null);
      return mapBag(Object.fromEntries(entries), (item, key) => toTerraform(shape.of, item, `${path}.${key}`));
    }
    case "list":
    case "set":
      if (!Array.isArray(value)) return mismatch(path, "a list");
      return value.map((item, index) => toTerraform(shape.of, item, `${path}[${index}]`));
    case "string":
      return typeof value === "object" ? mismatch(path, "a string") : String(value);
    case "number":
      if (typeof value === "number") return value;
      return typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : mismatch(path, "a number");
    case "bool":
      if (typeof value === "boolean") return value;
      return value === "true" || value === "false" ? value === "true" : mismatch(path, "true or false");
    case "dynamic":
      return mismatch(path, "left out: the sandbox's provider has no values of dynamic type");
  }
}

export function objectToPulumi(shape: ObjectShape, bag: Bag): Bag {
  // Pulumi has `customTimeouts` in place of the `timeouts` block.
  const shown = shape.fields.filter((field) => !(field.key === "timeouts" && field.shape.kind === "object"));
  return Object.fromEntries(
    shown.map((field) => {
      const value = toPulumi(field.shape, bag[field.key] ?? null);
      return [field.name, field.one && Array.isArray(value) ? (value[0] ?? null) : value];
    }),
  );
}

function toPulumi(shape: Shape, value: Value): Value {
  if ("of" in shape) return mapItems(value, (item) => toPulumi(shape.of, item));
  if (shape.kind === "object" && isBag(value)) return objectToPulumi(shape, value);
  // Terraform sends a number as text when a float cannot hold it exactly.
  return shape.kind === "number" && typeof value === "string" && value !== UNKNOWN ? Number(value) : value;
}

// Terraform writes an unknown as msgpack extension 0, or 12 when it knows something about the value.
const UNKNOWN_ON_WIRE = Symbol("unknown");
const extensionCodec = new ExtensionCodec();
for (const type of [0, 12]) {
  extensionCodec.register({
    type,
    encode: (value) => (value === UNKNOWN_ON_WIRE ? Uint8Array.of(0) : null),
    decode: () => UNKNOWN,
  });
}

function onWire(value: Value): unknown {
  if (Array.isArray(value)) return value.map(onWire);
  if (isBag(value)) return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, onWire(inner)]));
  return value === UNKNOWN ? UNKNOWN_ON_WIRE : value;
}

export function pack(value: Bag | null): Encoded {
  return { msgpack: encode(onWire(value), { extensionCodec }) };
}

export function unpack(encoded: Encoded | undefined): Bag | null {
  return encoded?.msgpack?.length ? (decode(encoded.msgpack, { extensionCodec }) as Bag | null) : null;
}
