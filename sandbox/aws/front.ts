import { createServer, type IncomingMessage, type Server } from "node:http";
import { buffer } from "node:stream/consumers";
import { getRequestListener } from "@hono/node-server";
import type { Cloud } from "./cloud.ts";
import { controlRoutes } from "./control/routes.ts";
import { serveAws } from "./dispatch.ts";
import { jsonReply, type Reply } from "./reply.ts";

/** One address for every AWS service and for the controls. */
export function createFront(cloud: Cloud): Server {
  const control = getRequestListener(controlRoutes(cloud).fetch, { overrideGlobalObjects: false });
  const answer = async (request: IncomingMessage): Promise<Reply> => {
    const { method = "GET", url: target = "/", headers } = request;
    const url = new URL(`http://sandbox${target}`);
    return serveAws(cloud, { method, target, url, headers, body: await buffer(request) });
  };
  // Idle connections stay open, so that a client never reuses one just as it is being closed.
  return createServer({ keepAliveTimeout: 0 }, (request, response) => {
    if (request.url?.startsWith("/_sandbox/")) {
      void control(request, response);
      return;
    }
    void answer(request)
      .catch((error) => jsonReply({ message: `The sandbox could not read this request: ${error}` }, 400))
      .then((reply) => response.writeHead(reply.status, reply.headers).end(reply.body));
  });
}
