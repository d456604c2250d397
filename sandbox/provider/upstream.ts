import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Client, credentials } from "@grpc/grpc-js";
import { type Diagnostic, decodeMessage, encodeMessage, type Replies } from "./protocol.ts";

export type Call = <M extends keyof Replies>(
  method: M,
  request: object,
  signal?: AbortSignal,
) => Promise<Replies[M] & { diagnostics: Diagnostic[] }>;

/** One running terraform-provider-aws. */
export interface Upstream {
  call: Call;
  /** Settles when the process has gone, for whatever reason. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

// The shell outlives us and ends the provider when its input closes, which happens even if we are killed outright.
const WATCHDOG = `
dir=$(mktemp -d /tmp/nodetide-provider.XXXXXX) || exit 1
PLUGIN_UNIX_SOCKET_DIR=$dir "$0" </dev/null &
exec >/dev/null 2>&1
read -r _
kill -9 $!
wait
rm -rf "$dir"`;

const PLUGIN_ENVIRONMENT = {
  // A public constant of Terraform's plugin protocol.
  TF_PLUGIN_MAGIC_COOKIE: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
  PLUGIN_PROTOCOL_VERSIONS: "5",
  // Left alone, the provider formats a trace of every call for Terraform to filter.
  TF_LOG_SDK: "OFF",
  TF_LOG_PROVIDER_AWS: "OFF",
  TF_LOG_AWS_BASE: "OFF",
  // Most of the provider's start-up is allocation, so fewer collections shorten it.
  GOGC: "400",
  PATH: "/usr/bin:/bin",
};

export async function startUpstream(binary: string, environment: Record<string, string>): Promise<Upstream> {
  const child = spawn("/bin/sh", ["-c", WATCHDOG, binary], {
    env: { ...environment, ...PLUGIN_ENVIRONMENT },
    detached: true,
  });
  let lastWords = "";
  child.stderr.on("data", (chunk: Buffer) => {
    lastWords = (lastWords + chunk.toString()).slice(-2000);
  });
  child.stdin.on("error", () => {});
  child.stdout.on("close", () => child.stdin.end());
  const ended = new Promise<void>((resolve) => child.on("close", () => resolve()));

  const handshake = await new Promise<string>((resolve, reject) => {
    createInterface({ input: child.stdout }).once("line", resolve);
    child.on("error", reject);
    void ended.then(() => reject(new Error(`${binary} ended before it was ready: ${lastWords}`)));
  });
  const [, , network, address] = handshake.split("|");
  if (network !== "unix" || !address) {
    child.stdin.end();
    throw new Error(`${binary} is not a Terraform provider: it printed "${handshake}"`);
  }
  const client = new Client(`unix://${address}`, credentials.createInsecure(), {
    "grpc.max_receive_message_length": -1,
    "grpc.enable_channelz": 0,
    "grpc.enable_http_proxy": 0,
  });
  void ended.then(() => client.close());

  const call: Call = (method, request, signal) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abandon = (): void => pending.cancel();
      const pending = client.makeUnaryRequest(
        `/tfplugin5.Provider/${method}`,
        (message: object) => encodeMessage(`${method}Request`, message),
        (bytes) => bytes,
        request,
        (error, bytes) => {
          signal?.removeEventListener("abort", abandon);
          if (bytes) resolve(decodeMessage(`${method}Reply`, bytes));
          else reject(new Error(`terraform-provider-aws failed in ${method}: ${error?.details}`));
        },
      );
      signal?.addEventListener("abort", abandon);
    });

  return {
    call,
    ended,
    stop: () => {
      child.stdin.end();
      return ended;
    },
  };
}
