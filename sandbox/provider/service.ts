import { isDeepStrictEqual } from "node:util";
import plugin from "@pulumi/pulumi/proto/plugin_pb.js";
import rpc from "@pulumi/pulumi/proto/provider_pb.js";
import empty from "google-protobuf/google/protobuf/empty_pb.js";
import struct from "google-protobuf/google/protobuf/struct_pb.js";
import type { Change } from "./diff.ts";
import { isNamedByHand, withDefaults } from "./inputs.ts";
import { diff, type Failure, read, readDataSource, remove, type Target, validate, write } from "./resource.ts";
import type { Schemas, TypeSchema } from "./schema.ts";
import { upstreamSettings } from "./settings.ts";
import type { Call } from "./upstream.ts";
import { type Bag, markSecrets, withoutSecrets } from "./values.ts";

const { Kind } = rpc.PropertyDiff;
const KINDS = {
  add: [Kind.ADD, Kind.ADD_REPLACE],
  delete: [Kind.DELETE, Kind.DELETE_REPLACE],
  update: [Kind.UPDATE, Kind.UPDATE_REPLACE],
} as const;

function bag(message: struct.Struct | undefined): Bag {
  return withoutSecrets((message?.toJavaScript() ?? {}) as Bag) as Bag;
}

export function toStruct(value: Bag): struct.Struct {
  return struct.Struct.fromJavaScript(value);
}

function checkFailures(failures: Failure[]): rpc.CheckFailure[] {
  return failures.map(({ property, reason }) => new rpc.CheckFailure().setProperty(property).setReason(reason));
}

function diffResponse(changes: Change[]): rpc.DiffResponse {
  const properties = (some: Change[]): string[] => [...new Set(some.map(({ path }) => path.replace(/[.[].*/s, "")))];
  const { DIFF_SOME, DIFF_NONE } = rpc.DiffResponse.DiffChanges;
  const response = new rpc.DiffResponse()
    .setChanges(changes.length > 0 ? DIFF_SOME : DIFF_NONE)
    .setDiffsList(properties(changes).sort())
    .setReplacesList(properties(changes.filter((change) => change.replaces)).sort())
    .setHasdetaileddiff(true);
  for (const { path, kind, replaces } of changes) {
    response.getDetaileddiffMap().set(path, new rpc.PropertyDiff().setKind(KINDS[kind][replaces ? 1 : 0]));
  }
  return response;
}

/** Pulumi's `ResourceProvider` service, for one provider of one run. */
export function createService(
  schemas: Schemas,
  version: string,
  connect: (settings: Bag) => Promise<Call>,
): Record<string, (request: never) => Promise<object>> {
  let call: Call | undefined;

  function targetOf(schema: TypeSchema): Target {
    if (!call) throw new Error("The provider has not been configured");
    return { ...schema, call };
  }

  function resourceAt(urn: string): Target {
    return targetOf(schemas.resource(urn.split("::")[2]?.split("$").at(-1) ?? urn));
  }

  return {
    getPluginInfo: async () => new plugin.PluginInfo().setVersion(version),

    // Nothing is added from the environment, so credentials never reach the state.
    checkConfig: async (request: rpc.CheckRequest) => new rpc.CheckResponse().setInputs(request.getNews()),

    async diffConfig(request: rpc.DiffRequest) {
      const [olds, news] = [bag(request.getOldInputs() ?? request.getOlds()), bag(request.getNews())];
      const changed = Object.keys({ ...olds, ...news }).filter(
        (key) => !key.startsWith("__") && !isDeepStrictEqual(olds[key], news[key]),
      );
      const movesRegion = (key: string): boolean => key === "region" && key in olds && key in news;
      return diffResponse(changed.map((path) => ({ path, kind: "update", replaces: movesRegion(path) })));
    },

    async configure(request: rpc.ConfigureRequest) {
      call = await connect(upstreamSettings(schemas.provider(), bag(request.getArgs())));
      // Like the official plugin we do not accept secrets: the engine marks the outputs whose inputs were secret.
      return new rpc.ConfigureResponse().setSupportspreview(true);
    },

    async check(request: rpc.CheckRequest) {
      const target = resourceAt(request.getUrn());
      const name = request.getUrn().split("::").slice(3).join("::");
      const seed = request.getRandomseed_asU8();
      const inputs = withDefaults(target, bag(request.getOlds()), bag(request.getNews()), name, seed);
      return new rpc.CheckResponse()
        .setInputs(toStruct(markSecrets(target.shape, inputs) as Bag))
        .setFailuresList(checkFailures(await validate(target, inputs, "ResourceType")));
    },

    async diff(request: rpc.DiffRequest) {
      const target = resourceAt(request.getUrn());
      const old = { id: request.getId(), outputs: bag(request.getOlds()) };
      const inputs = bag(request.getNews());
      const changes = await diff(target, old, inputs, request.getIgnorechangesList());
      const replaces = changes.some((change) => change.replaces);
      return diffResponse(changes).setDeletebeforereplace(replaces && isNamedByHand(target, inputs));
    },

    async create(request: rpc.CreateRequest) {
      const options = { preview: request.getPreview(), timeout: request.getTimeout(), ignored: [] };
      const { id, outputs } = await write(
        resourceAt(request.getUrn()),
        undefined,
        bag(request.getProperties()),
        options,
      );
      return new rpc.CreateResponse().setId(id).setProperties(toStruct(outputs));
    },

    async update(request: rpc.UpdateRequest) {
      const old = { id: request.getId(), outputs: bag(request.getOlds()) };
      const { outputs } = await write(resourceAt(request.getUrn()), old, bag(request.getNews()), {
        preview: request.getPreview(),
        timeout: request.getTimeout(),
        ignored: request.getIgnorechangesList(),
      });
      return new rpc.UpdateResponse().setProperties(toStruct(outputs));
    },

    async delete(request: rpc.DeleteRequest) {
      const old = { id: request.getId(), outputs: bag(request.getProperties()) };
      await remove(resourceAt(request.getUrn()), old, request.getTimeout());
      return new empty.Empty();
    },

    async read(request: rpc.ReadRequest) {
      const old = { id: request.getId(), outputs: bag(request.getProperties()) };
      const found = await read(resourceAt(request.getUrn()), old, bag(request.getInputs()));
      const response = new rpc.ReadResponse();
      if (found) response.setId(found.id).setProperties(toStruct(found.outputs)).setInputs(toStruct(found.inputs));
      return response;
    },

    async invoke(request: rpc.InvokeRequest) {
      const target = targetOf(schemas.dataSource(request.getTok()));
      const args = bag(request.getArgs());
      const failures = await validate(target, args, "DataSource");
      const response = new rpc.InvokeResponse().setFailuresList(checkFailures(failures));
      return failures.length > 0 ? response : response.setReturn(toStruct(await readDataSource(target, args)));
    },

    // The official plugin lets calls in flight run on after Cancel. They end when the engine does.
    cancel: async () => new empty.Empty(),
  };
}
