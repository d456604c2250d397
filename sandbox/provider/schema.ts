import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { camelCase, exceptionFor, plural, typeKey, typeKeysOf } from "./names.ts";
import { decodeMessage, type WireBlock } from "./protocol.ts";

export interface ObjectShape {
  kind: "object";
  fields: Field[];
}

export type Shape =
  { kind: "string" | "number" | "bool" | "dynamic" } | { kind: "list" | "set" | "map"; of: Shape } | ObjectShape;

export interface Field {
  /** Terraform's name. */
  key: string;
  /** Pulumi's name. */
  name: string;
  shape: Shape;
  /** Terraform holds a list of at most one item; Pulumi shows the item. */
  one: boolean;
  block: boolean;
  input: boolean;
  required: boolean;
  computed: boolean;
  sensitive: boolean;
}

export interface TypeSchema {
  type: string;
  shape: ObjectShape;
}

export interface Schemas {
  provider(): ObjectShape;
  resource(token: string): TypeSchema;
  dataSource(token: string): TypeSchema;
}

type CtyType = "string" | "number" | "bool" | "dynamic" | ["list" | "set" | "map", CtyType] | ["object", CtyFields];
type CtyFields = { [key: string]: CtyType };
type Draft = Pick<Field, "key" | "shape"> & Partial<Field>;

const NESTING: Record<number, "list" | "set" | "map"> = { 2: "list", 3: "set", 4: "map" };

function objectOf(drafts: Draft[], path: string): ObjectShape {
  const keys = new Set(drafts.map((draft) => draft.key));
  const fields = drafts.map((draft): Field => {
    const exception = exceptionFor(`${path}.${draft.key}`);
    const isList = draft.shape.kind === "list" || draft.shape.kind === "set";
    const one = isList && (exception.one ?? draft.one ?? false);
    const many = isList && !one && !keys.has(plural(draft.key));
    const name = exception.name ?? camelCase(many ? plural(draft.key) : draft.key);
    return { block: false, input: true, required: false, computed: false, sensitive: false, ...draft, one, name };
  });
  return { kind: "object", fields };
}

function shapeOfType(type: CtyType, path: string): Shape {
  if (typeof type === "string") return { kind: type };
  if (type[0] !== "object") return { kind: type[0], of: shapeOfType(type[1], path) };
  const drafts = Object.entries(type[1]).map(([key, inner]) => ({ key, shape: shapeOfType(inner, `${path}.${key}`) }));
  return objectOf(drafts, path);
}

function shapeOfBlock(block: WireBlock | undefined, path: string): ObjectShape {
  const attributes = (block?.attributes ?? []).map(({ name, type, optional, ...flags }) => ({
    ...flags,
    key: name,
    shape: shapeOfType(JSON.parse(Buffer.from(type).toString()), `${path}.${name}`),
    input: Boolean(optional || flags.required),
  }));
  const blocks = (block?.blocks ?? []).map((nested): Draft => {
    const of = shapeOfBlock(nested.block, `${path}.${nested.name}`);
    const kind = NESTING[nested.nesting];
    const shape = kind ? { kind, of } : of;
    return { key: nested.name, shape, block: true, one: nested.max === 1, required: Boolean(nested.min) };
  });
  return objectOf([...attributes, ...blocks], path);
}

/** Reads the folder that `cacheSchemas` wrote, one type at a time. */
export function openSchemas(directory: string): Schemas {
  const loaded = new Map<string, TypeSchema>();
  const files = new Map(readdirSync(directory).map((file) => [file.replace(/aws_.*/, typeKey), file]));

  function load(file: string): TypeSchema {
    const known = loaded.get(file);
    if (known) return known;
    const { block } = decodeMessage<{ block?: WireBlock }>("Schema", readFileSync(join(directory, file)));
    const schema = { type: file.replace(/^data\./, ""), shape: shapeOfBlock(block, file) };
    loaded.set(file, schema);
    return schema;
  }

  function find(prefix: string, token: string): TypeSchema {
    const file = typeKeysOf(token)
      .map((key) => files.get(prefix + key))
      .find(Boolean);
    if (!file) throw new Error(`The sandbox's AWS provider has no type for ${token}. Use the official plugin for it.`);
    return load(file);
  }

  return {
    provider: () => load("provider").shape,
    resource: (token) => find("", token),
    dataSource: (token) => find("data.", token),
  };
}
