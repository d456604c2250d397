import { isDeepStrictEqual } from "node:util";
import { type Change, changesBetween, type Path } from "./diff.ts";
import { keepIgnored } from "./ignore-changes.ts";
import { inputsAfterRefresh, inputsOfImport, strangers, withoutPath } from "./inputs.ts";
import { proposeState } from "./propose.ts";
import { describe, errorsOf, type StateReply, stepsOf, succeeded } from "./protocol.ts";
import type { TypeSchema } from "./schema.ts";
import type { Call } from "./upstream.ts";
import { type Bag, markSecrets, objectToPulumi, objectToTerraform, pack, UNKNOWN, unpack } from "./values.ts";

/** One type of resource or data source, and the configured provider that serves it. */
export interface Target extends TypeSchema {
  call: Call;
}

/** A resource as Pulumi's state holds it. That state is the only record: the stand-in remembers nothing. */
export interface Stored {
  id: string;
  outputs: Bag;
}

export interface Failure {
  property: string;
  reason: string;
}

/** The resource exists although the call failed, so the engine must record it. */
export class PartialFailure extends Error {
  readonly stored: Stored;

  constructor(message: string, stored: Stored) {
    super(message);
    this.stored = stored;
  }
}

interface Plan {
  prior: Bag | null;
  config: Bag;
  planned: Bag;
  forcing: Path[];
  reply: StateReply;
}

// Where Terraform's plugin SDK keeps a resource's timeouts, in nanoseconds, within its private data.
const TIMEOUTS_KEY = "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0";

function withTimeout(meta: Uint8Array | undefined, action: string, seconds: number): Uint8Array | undefined {
  if (!seconds || !meta?.length) return meta;
  const data: Record<string, object> | null = JSON.parse(Buffer.from(meta).toString());
  if (!data?.[TIMEOUTS_KEY]) return meta;
  const timeouts = { ...data[TIMEOUTS_KEY], [action]: Math.round(seconds * 1e9) };
  return Buffer.from(JSON.stringify({ ...data, [TIMEOUTS_KEY]: timeouts }));
}

function metaOf({ outputs }: Stored): Uint8Array | undefined {
  return typeof outputs.__meta === "string" ? Buffer.from(outputs.__meta) : undefined;
}

function priorOf({ shape }: Target, { id, outputs }: Stored): Bag {
  return objectToTerraform(shape, { id, ...outputs });
}

function store({ shape }: Target, state: Bag, meta: Uint8Array | undefined): Stored {
  const outputs = objectToPulumi(shape, state);
  const text = Buffer.from(meta ?? []).toString();
  if (!["", "null", "{}", '{"schema_version":"0"}'].includes(text)) outputs.__meta = text;
  const id = state.id ?? state.arn;
  return { id: typeof id === "string" && id !== UNKNOWN ? id : "", outputs: markSecrets(shape, outputs) as Bag };
}

export async function validate(target: Target, inputs: Bag, kind: "ResourceType" | "DataSource"): Promise<Failure[]> {
  const { type, shape, call } = target;
  const unknown = strangers(shape, inputs).map((property) => ({ property, reason: "Invalid or unknown key" }));
  if (unknown.length > 0) return unknown;
  const reply = await call(`Validate${kind}Config`, { type, config: pack(objectToTerraform(shape, inputs)) });
  return errorsOf(reply).map((error) => ({
    property: shape.fields.find(({ key }) => key === stepsOf(error.path)[0])?.name ?? "",
    reason: describe(error),
  }));
}

async function plan(target: Target, old: Stored | undefined, inputs: Bag, ignored: string[]): Promise<Plan> {
  const { type, shape, call } = target;
  const prior = old ? priorOf(target, old) : null;
  const held = (state: Bag): Bag => (prior ? keepIgnored(shape, prior, state, ignored) : state);
  const config = held(objectToTerraform(shape, inputs));
  const next = pack(proposeState(shape, prior ?? {}, config));
  const request = { type, prior: pack(prior), next, config: pack(config), meta: old && metaOf(old) };
  const reply = succeeded(await call("PlanResourceChange", request));
  // Held a second time, because the provider puts its own default where an ignored field is empty.
  const planned = held(unpack(reply.state) ?? {});
  const forcing = reply.replaces.map(stepsOf).filter(([first]) => first !== "id");
  return { prior, config, planned, forcing, reply };
}

export async function diff(target: Target, old: Stored, inputs: Bag, ignored: string[]): Promise<Change[]> {
  const { prior, planned, forcing } = await plan(target, old, inputs, ignored);
  return changesBetween(target.shape, prior ?? {}, planned, forcing);
}

/** Creates the resource, or updates `old`. */
export async function write(
  target: Target,
  old: Stored | undefined,
  inputs: Bag,
  options: { preview: boolean; timeout: number; ignored: string[] },
): Promise<Stored> {
  const { prior, config, planned, forcing, reply } = await plan(target, old, inputs, options.ignored);
  if (prior && changesBetween(target.shape, prior, planned, forcing).some((change) => change.replaces)) {
    throw new Error(`${target.type} needs a replacement that its diff did not show, so it cannot be updated`);
  }
  if (options.preview) return store(target, planned, reply.meta);

  const applied = await target.call("ApplyResourceChange", {
    type: target.type,
    prior: pack(prior),
    next: pack(planned),
    config: pack(config),
    meta: withTimeout(reply.meta, old ? "update" : "create", options.timeout),
    identity: reply.identity,
  });
  const state = unpack(applied.state);
  const stored = state && store(target, state, applied.meta);
  const message = errorsOf(applied).map(describe).join("\n");
  if (!stored?.id) throw new Error(message || `${target.type} no longer exists. Run \`pulumi refresh\` first.`);
  if (message) throw new PartialFailure(message, stored);
  return stored;
}

export async function remove(target: Target, old: Stored, timeout: number): Promise<void> {
  const meta = withTimeout(metaOf(old), "delete", timeout);
  const request = { type: target.type, prior: pack(priorOf(target, old)), next: pack(null), config: pack(null), meta };
  succeeded(await target.call("ApplyResourceChange", request));
}

/**
 * Makes imported inputs valid as the official bridge does: of two that conflict, such as a template's id and name,
 * the later in the alphabet goes, and so does an invalid one that the provider can compute.
 */
async function withoutConflicts(target: Target, inputs: Bag): Promise<Bag> {
  const { type, shape, call } = target;
  const config = objectToTerraform(shape, inputs);
  const errors = errorsOf(await call("ValidateResourceTypeConfig", { type, config: pack(config) }));
  const isComputed = (path: Path): boolean =>
    path.length === 1 && shape.fields.some(({ key, computed }) => computed && key === path[0]);
  const rest = errors
    .filter((error) => error.summary?.startsWith("Conflicting") || isComputed(stepsOf(error.path)))
    .map((error) => stepsOf(error.path))
    .sort()
    .map((path) => withoutPath(shape, inputs, path) as Bag)
    .findLast((candidate) => !isDeepStrictEqual(candidate, inputs));
  return rest ? withoutConflicts(target, rest) : inputs;
}

/** Refreshes `old`, or imports it when it has no outputs yet. Gives nothing if the resource does not exist. */
export async function read(target: Target, old: Stored, inputs: Bag): Promise<(Stored & { inputs: Bag }) | undefined> {
  const { type, shape, call } = target;
  const importing = Object.keys(old.outputs).length === 0;
  const start: StateReply | undefined = importing
    ? succeeded(await call("ImportResourceState", { type, id: old.id })).imported.find((found) => found.type === type)
    : { state: pack(priorOf(target, old)), meta: metaOf(old) };
  if (!start) return undefined;

  const reply = succeeded(
    await call("ReadResource", { type, prior: start.state, meta: start.meta, identity: start.identity }),
  );
  const state = unpack(reply.state);
  if (!state) return undefined;
  const outputs = objectToPulumi(shape, state);
  const { id: _id, tagsAll: _tagsAll, ...settable } = outputs;
  const derived = importing
    ? await withoutConflicts(target, inputsOfImport(shape, settable) as Bag)
    : inputsAfterRefresh(shape, inputs, outputs);
  return { ...store(target, state, reply.meta), inputs: markSecrets(shape, derived) as Bag };
}

/** As with the official plugin, the result holds no secret marks, even for a sensitive field. */
export async function readDataSource({ type, shape, call }: Target, args: Bag): Promise<Bag> {
  const reply = succeeded(await call("ReadDataSource", { type, config: pack(objectToTerraform(shape, args)) }));
  return objectToPulumi(shape, unpack(reply.state) ?? {});
}
