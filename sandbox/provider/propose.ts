import { fingerprint } from "./diff.ts";
import type { ObjectShape, Shape } from "./schema.ts";
import { type Bag, isBag, mapBag, type Value } from "./values.ts";

function proposeBlock(shape: Shape, prior: Value, config: Value): Value {
  if (shape.kind === "object") return isBag(prior) && isBag(config) ? proposeState(shape, prior, config) : config;
  if (!("of" in shape)) return config;
  if (isBag(prior) && isBag(config))
    return mapBag(config, (item, key) => proposeBlock(shape.of, prior[key] ?? null, item));
  if (!Array.isArray(prior) || !Array.isArray(config)) return config;
  if (shape.kind === "list") return config.map((item, index) => proposeBlock(shape.of, prior[index] ?? null, item));
  // Items of a set have no position: an old one is kept if the new one differs only by what the provider computes.
  const same = (old: Value, item: Value): boolean =>
    fingerprint(shape.of, proposeBlock(shape.of, old, item)) === fingerprint(shape.of, old);
  return config.map((item) => proposeBlock(shape.of, prior.find((old) => same(old, item)) ?? null, item));
}

/** What Terraform hands a provider to plan from: the configuration, with computed values carried over from the state. */
export function proposeState(shape: ObjectShape, prior: Bag, config: Bag): Bag {
  return Object.fromEntries(
    shape.fields.map((field) => {
      const [old, wanted] = [prior[field.key] ?? null, config[field.key] ?? null];
      if (field.block) return [field.key, proposeBlock(field.shape, old, wanted)];
      return [field.key, wanted === null && field.computed ? old : wanted];
    }),
  );
}
