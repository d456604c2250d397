import type { Path } from "./diff.ts";
import type { ObjectShape, Shape } from "./schema.ts";
import { type Bag, isBag, UNKNOWN, type Value } from "./values.ts";

/** Splits Pulumi's property paths: `a.b`, `a[0].b`, `a["b.c"]`, `a[*].b`. */
function parsePath(path: string): Path {
  const steps = path.matchAll(/\["((?:\\"|[^"])*)"\]|\[(\d+)\]|([^.[\]]+)/g);
  return [...steps].map(([, quoted, index, plain]) =>
    index ? Number(index) : (quoted?.replaceAll('\\"', '"') ?? plain ?? ""),
  );
}

function keep(shape: Shape, prior: Value, next: Value, [step, ...rest]: Path): Value {
  if (step === undefined) return prior;
  if (next === UNKNOWN) return next;
  const selects = (key: string | number): boolean => step === "*" || step === key;

  if (shape.kind === "object" && isBag(prior) && isBag(next)) {
    const kept = { ...next };
    for (const field of shape.fields.filter(({ name }) => selects(name))) {
      const path = field.one && rest.length > 0 ? [0, ...rest] : rest;
      kept[field.key] = keep(field.shape, prior[field.key] ?? null, next[field.key] ?? null, path);
    }
    return kept;
  }
  if (shape.kind === "map") {
    const old = new Map(isBag(prior) ? Object.entries(prior) : []);
    const kept = new Map(isBag(next) ? Object.entries(next) : []);
    for (const key of [...new Set([...old.keys(), ...kept.keys()])].filter(selects)) {
      const value = keep(shape.of, old.get(key) ?? null, kept.get(key) ?? null, rest);
      if (value === null) kept.delete(key);
      else kept.set(key, value);
    }
    return kept.size === 0 && next === null ? null : Object.fromEntries(kept);
  }
  if ("of" in shape && Array.isArray(prior) && Array.isArray(next)) {
    return next.map((item, index) =>
      selects(index) && index < prior.length ? keep(shape.of, prior[index] ?? null, item, rest) : item,
    );
  }
  return next;
}

/**
 * Gives `next` the prior state's values at the ignored paths. The engine has already done the like with the old
 * inputs; the official bridge also holds these paths at the old outputs, which is what reaches AWS.
 */
export function keepIgnored(shape: ObjectShape, prior: Bag, next: Bag, paths: string[]): Bag {
  // It expands `*` only for resources built on Terraform's newer framework. The older SDK always adds a settable `id`.
  const expands = !shape.fields.some(({ key, input }) => key === "id" && input);
  return paths
    .map(parsePath)
    .filter((path) => expands || !path.includes("*"))
    .reduce((kept, path) => keep(shape, prior, kept, path) as Bag, next);
}
