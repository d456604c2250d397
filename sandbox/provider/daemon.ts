// The plugin as one process for many runs. Arguments: the upstream provider's binary and the folder of its schemas.
// A launcher connects, sends our token and its AWS variables, each ended by NUL, then one more NUL, and reads a port.
// It stays connected for as long as its engine lives.
import { randomUUID } from "node:crypto";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { createPool } from "./pool.ts";
import { openSchemas } from "./schema.ts";
import { serveEngine } from "./server.ts";

const [binary = "", directory = ""] = process.argv.slice(2);
const pool = createPool(binary, { hurry: true });
const schemas = openSchemas(directory);
const token = randomUUID();

function admit(launcher: Socket): void {
  const ended = new AbortController();
  let greeting = "";
  launcher.on("error", () => {}).on("close", () => ended.abort());
  launcher.setEncoding("utf8").on("data", function listen(text: string) {
    greeting += text;
    if (!greeting.endsWith("\0\0")) return;
    launcher.off("data", listen);
    const [offered, ...variables] = greeting.slice(0, -2).split("\0");
    if (offered !== token) {
      launcher.destroy();
      return;
    }
    const environment = Object.fromEntries(variables.map((variable) => variable.split(/=(.*)/s, 2)));
    serveEngine(pool, schemas, environment, ended.signal).then(
      (port) => launcher.write(`${port}\n`),
      () => launcher.destroy(),
    );
  });
}

const server = createServer({ noDelay: true }, admit).listen(0, "127.0.0.1", () => {
  console.log(`${(server.address() as AddressInfo).port} ${token}`);
});

// Whoever started us holds our input open, so we end with them however they end.
process.stdin
  .on("close", () => {
    setTimeout(() => process.exit(), 2000);
    void pool.stop().then(() => process.exit());
  })
  .resume();
