import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { type Server, ServerCredentials } from "@grpc/grpc-js";

const HEADER_BYTES = 9;
const GOAWAY = 7;
// An HTTP/2 RST_STREAM frame for stream 1, with PROTOCOL_ERROR.
const RESET_FIRST_STREAM = Buffer.from([0, 0, 4, 3, 0, 0, 0, 0, 1, 0, 0, 0, 1]);

/**
 * Starts a gRPC server with a relay in front, and returns the relay's port.
 * Older Pulumi CLIs probe a plugin with an empty path.
 * Node 24 answers with GOAWAY but leaves that stream open, so the CLI would wait ten seconds; the relay resets it.
 */
export async function listenBehindRelay(grpc: Server, closed: AbortSignal): Promise<number> {
  const serverPort = await new Promise<number>((resolve, reject) => {
    grpc.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (error, bound) =>
      error ? reject(error) : resolve(bound),
    );
  });
  const relay = createServer({ noDelay: true }, (engine) => {
    const server = connect({ host: "127.0.0.1", port: serverPort, noDelay: true });
    let unread: Buffer = Buffer.alloc(0);
    closed.addEventListener("abort", () => engine.destroy());
    engine.pipe(server);
    server.on("data", (chunk: Buffer) => {
      unread = Buffer.concat([unread, chunk]);
      engine.cork();
      while (unread.length >= HEADER_BYTES) {
        const size = HEADER_BYTES + unread.readUIntBE(0, 3);
        if (unread.length < size) break;
        if (unread[3] === GOAWAY) engine.write(RESET_FIRST_STREAM);
        engine.write(unread.subarray(0, size));
        unread = unread.subarray(size);
      }
      engine.uncork();
    });
    server.on("error", () => {}).on("close", () => engine.end());
    engine.on("error", () => {}).on("close", () => server.destroy());
  });
  await once(relay.listen({ host: "127.0.0.1", port: 0, signal: closed }), "listening", { signal: closed });
  return (relay.address() as AddressInfo).port;
}
