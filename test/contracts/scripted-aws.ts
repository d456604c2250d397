import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { useAwsEndpoint } from "./aws-environment.ts";

/** A JSON-protocol endpoint for one test, for replies that moto never gives. One with `__type` is an error. */
export async function scriptAws(replies: any[]) {
  const requests: { action: string; headers: any; body: any }[] = [];
  const server = createServer(async (request, response) => {
    const action = String(request.headers["x-amz-target"]).split(".")[1]!;
    requests.push({ action, headers: request.headers, body: JSON.parse(await text(request)) });
    const reply = replies.shift() ?? { __type: "UnscriptedRequest" };
    response.writeHead(reply.__type === "InternalServerError" ? 500 : reply.__type ? 400 : 200);
    response.end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  useAwsEndpoint(endpoint);
  onTestFinished(() => {
    server.close().closeAllConnections();
    vi.unstubAllEnvs();
  });
  return { endpoint, requests };
}
