import type { Shape } from "./schema.ts";
import { type Bag, isBag, shownShape, UNKNOWN, type Value } from "./values.ts";

export type Path = (string | number)[];

export interface Change {
  /** As Pulumi writes it: `scalingConfig.maxSize`, `tags["a.b"]`, `taints[0]`. */
  path: string;
  kind: "add" | "delete" | "update";
  replaces: boolean;
}

function isEmpty(value: Value): boolean {
  return value === null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);
}

/** Text that is the same for equal Terraform values. Sets have no order, and an empty field equals an absent one. */
export function fingerprint(shape: Shape, value: Value): string {
  if (isEmpty(value)) return "";
  if (shape.kind === "object" && isBag(value)) {
    return `{${shape.fields.map((field) => fingerprint(field.shape, value[field.key] ?? null))}}`;
  }
  if (!("of" in shape) || value === null || typeof value !== "object") return JSON.stringify(value);
  const items = Object.entries(value).map(
    ([key, item]) => `${shape.kind === "map" ? JSON.stringify(key) : ""}(${fingerprint(shape.of, item)})`,
  );
  return `[${shape.kind === "list" ? items : items.sort()}]`;
}

function child(path: string, key: string): string {
  if (/[."[\]]/.test(key)) return `${path}["${key.replaceAll('"', '\\"')}"]`;
  return path ? `${path}.${key}` : key;
}

function overlaps(a: Path, b: Path): boolean {
  return a.every((step, index) => index >= b.length || step === b[index]);
}

/** The differences between a prior and a planned Terraform state. `forcing` are the paths that force a replacement. */
export function changesBetween(root: Shape, prior: Bag, planned: Bag, forcing: Path[]): Change[] {
  const changes: Change[] = [];

  function record(path: string, at: Path, had: boolean, has: boolean): void {
    const kind = had && has ? "update" : has ? "add" : "delete";
    changes.push({ path, kind, replaces: forcing.some((forced) => overlaps(forced, at)) });
  }

  function compareSets(of: Shape, before: Value[], after: Value[], path: string, at: Path): void {
    const old = before.map((item) => fingerprint(of, item));
    const next = after.map((item) => fingerprint(of, item));
    for (let index = 0; index < Math.max(old.length, next.length); index++) {
      const removed = index < old.length && !next.includes(old[index] ?? "");
      const added = index < next.length && !old.includes(next[index] ?? "");
      if (removed || added) record(`${path}[${index}]`, at, removed, added);
    }
  }

  function compare(shape: Shape, before: Value, after: Value, path: string, at: Path): void {
    if (fingerprint(shape, before) === fingerprint(shape, after)) return;
    if (shape.kind === "object" && isBag(before) && isBag(after)) {
      for (const field of shape.fields) {
        const [old, next] = [before[field.key] ?? null, after[field.key] ?? null];
        const inner = child(path, field.name);
        if (field.one && field.shape.kind === "list" && Array.isArray(old) && Array.isArray(next)) {
          compare(shownShape(field), old[0] ?? null, next[0] ?? null, inner, [...at, field.key, 0]);
        } else if (!field.one) {
          compare(field.shape, old, next, inner, [...at, field.key]);
        } else if (fingerprint(field.shape, old) !== fingerprint(field.shape, next)) {
          record(inner, [...at, field.key], !isEmpty(old), !isEmpty(next));
        }
      }
    } else if (!("of" in shape) || isEmpty(before) || isEmpty(after) || after === UNKNOWN) {
      record(path, at, !isEmpty(before), !isEmpty(after));
    } else if (Array.isArray(before) && Array.isArray(after)) {
      if (shape.kind === "set") compareSets(shape.of, before, after, path, at);
      else {
        for (let index = 0; index < Math.max(before.length, after.length); index++) {
          compare(shape.of, before[index] ?? null, after[index] ?? null, `${path}[${index}]`, [...at, index]);
        }
      }
    } else if (isBag(before) && isBag(after)) {
      for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
        // In a map, an empty value is not an absent one: a label may be "".
        const [had, has] = [Object.hasOwn(before, key), Object.hasOwn(after, key)];
        if (had && has) compare(shape.of, before[key] ?? null, after[key] ?? null, child(path, key), [...at, key]);
        else record(child(path, key), [...at, key], had, has);
      }
    }
  }

  compare(root, prior, planned, "", []);
  return changes;
}
