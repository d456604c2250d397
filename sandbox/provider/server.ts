import { setMaxListeners } from "node:events";

import {
  Metadata,
  Server,
  type StatusObject,
  type sendUnaryData,
  status,
  type UntypedServiceImplementation,
} from "@grpc/grpc-js";
import definitions from "@pulumi/pulumi/proto/provider_grpc_pb.js";
import rpc from "@pulumi/pulumi/proto/provider_pb.js";
import { pluginVersion } from "./locate.ts";
import type { Pool } from "./pool.ts";
import { listenBehindRelay } from "./probe-relay.ts";
import { encodeMessage } from "./protocol.ts";
import { PartialFailure } from "./resource.ts";
import type { Schemas } from "./schema.ts";
import { createService, toStruct } from "./service.ts";
import { upstreamEnvironment } from "./settings.ts";

function statusOf(error: unknown, request: unknown): StatusObject {
  const details = error instanceof Error ? error.message : String(error);
  const metadata = new Metadata();
  if (error instanceof PartialFailure) {
    const failure = new rpc.ErrorResourceInitFailed()
      .setId(error.stored.id)
      .setProperties(toStruct(error.stored.outputs))
      .setReasonsList([details]);
    if (request instanceof rpc.CreateRequest) failure.setInputs(request.getProperties());
    if (request instanceof rpc.UpdateRequest) failure.setInputs(request.getNews());
    const detail = {
      typeUrl: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed",
      value: failure.serializeBinary(),
    };
    const envelope = encodeMessage("Status", { code: status.UNKNOWN, message: details, details: [detail] });
    metadata.set("grpc-status-details-bin", envelope);
  }
  return { code: status.UNKNOWN, details, metadata };
}

/** Serves one engine until `ended` aborts, and returns the port to tell it. */
export async function serveEngine(
  pool: Pool,
  schemas: Schemas,
  environment: Record<string, string | undefined>,
  ended: AbortSignal,
): Promise<number> {
  setMaxListeners(0, ended);
  const service = createService(schemas, pluginVersion(), (settings) =>
    pool.acquire(upstreamEnvironment(environment), settings, ended),
  );
  const handlers: UntypedServiceImplementation = {};
  for (const [name, handle] of Object.entries(service)) {
    handlers[name] = ({ request }: { request: unknown }, reply: sendUnaryData<object>): void => {
      handle(request as never).then(
        (response) => reply(null, response),
        (error) => reply(statusOf(error, request)),
      );
    };
  }
  const server = new Server({ "grpc.max_receive_message_length": -1, "grpc.enable_channelz": 0 });
  server.addService(definitions.ResourceProviderService, handlers);
  ended.addEventListener("abort", () => server.forceShutdown());
  return listenBehindRelay(server, ended);
}
