// Stands in for `pulumi-language-nodejs`, which conda-forge's Pulumi lacks, so that the plain CLI can run a JavaScript
// project. Like the real host, it starts the runner of the project's own `@pulumi/pulumi`. The engine's address is the
// last argument.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Server, type sendUnaryData } from "@grpc/grpc-js";
import definitions from "@pulumi/pulumi/proto/language_grpc_pb.js";
import rpc from "@pulumi/pulumi/proto/language_pb.js";
import plugin from "@pulumi/pulumi/proto/plugin_pb.js";
import { listenBehindRelay } from "./probe-relay.ts";

/** The runner's exit code for an error that it has already reported to the engine. */
const alreadyReported = 32;

async function runProgram(request: rpc.RunRequest): Promise<rpc.RunResponse> {
  const folder = request.getPwd();
  const settings = {
    monitor: request.getMonitorAddress(),
    engine: process.argv.at(-1),
    organization: request.getOrganization(),
    project: request.getProject(),
    stack: request.getStack(),
    pwd: folder,
    parallel: request.getParallel(),
  };
  const runner = createRequire(join(folder, "index.js")).resolve("@pulumi/pulumi/cmd/run/index.js");
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const args = [runner, ...flags, ...(request.getDryrun() ? ["--dry-run"] : []), request.getProgram() || "."];
  const env = {
    ...process.env,
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(request.getConfigMap().toArray())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
  };
  const child = spawn(process.execPath, args, { cwd: folder, env, stdio: ["ignore", "inherit", "inherit"] });
  process.on("exit", () => child.kill("SIGKILL"));
  const [code] = await once(child, "exit");
  const response = new rpc.RunResponse().setBail(code === alreadyReported);
  return code === 0 || code === alreadyReported ? response : response.setError(`The program exited with ${code}`);
}

const server = new Server();
server.addService(definitions.LanguageRuntimeService, {
  getPluginInfo: (_: unknown, reply: sendUnaryData<object>) => reply(null, new plugin.PluginInfo()),
  getRequiredPlugins: (_: unknown, reply: sendUnaryData<object>) => reply(null, new rpc.GetRequiredPluginsResponse()),
  run({ request }: { request: rpc.RunRequest }, reply: sendUnaryData<object>): void {
    runProgram(request).then(
      (response) => reply(null, response),
      (error) => reply(null, new rpc.RunResponse().setError(`${error}. Run npm install in the project.`)),
    );
  },
});
process.stdin.on("close", () => process.exit()).resume();
console.log(await listenBehindRelay(server, new AbortController().signal));
