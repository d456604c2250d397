import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

// The upstream provider's own switch for its recorded tests. All it does in a released binary is to drop the pauses
// of its waiters, such as the five seconds after every write to a launch template.
const NO_PAUSES = { VCR_MODE: "REPLAY_ONLY", VCR_PATH: "/dev/null" };

const FREE_REPEATS = 6;
const PAUSE_MS = 150;

/**
 * Gives the environment for a provider that does not pause. Its waiters would then poll flat out, so its requests go
 * through a relay that slows down any request that keeps being repeated.
 */
export async function startPacer(
  environment: Record<string, string>,
): Promise<{ environment: Record<string, string>; stop(): void }> {
  const endpoint = new URL(environment.AWS_ENDPOINT_URL ?? "");
  const repeats = new Map<string, { count: number; forget: NodeJS.Timeout }>();

  function countRepeat(key: string): number {
    const seen = repeats.get(key) ?? { count: -1, forget: setTimeout(() => repeats.delete(key), 2 * PAUSE_MS) };
    seen.forget.refresh();
    repeats.set(key, seen);
    return ++seen.count;
  }

  const relay = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const { method, url: path } = request;
    if (countRepeat(`${method} ${path} ${body}`) > FREE_REPEATS) await sleep(PAUSE_MS);
    if (request.socket.destroyed) return;
    const headers = { ...request.headers, host: endpoint.host };
    const onward = forward(endpoint, { method, path, headers, agent: false }, (reply) => {
      reply.on("error", () => response.destroy()).pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
    });
    response.on("close", () => onward.destroy());
    onward.on("error", () => response.destroy()).end(body);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}${endpoint.pathname.replace(/\/$/, "")}`;
  return { environment: { ...environment, ...NO_PAUSES, AWS_ENDPOINT_URL: url }, stop: () => void relay.close() };
}
