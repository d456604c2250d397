import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, globSync, mkdirSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { credentials } from "@grpc/grpc-js";
import definitions from "@pulumi/pulumi/proto/provider_grpc_pb.js";
import rpc from "@pulumi/pulumi/proto/provider_pb.js";
import struct from "google-protobuf/google/protobuf/struct_pb.js";
import { afterAll, afterEach, expect, onTestFinished, test, vi } from "vitest";
import { installStandIn } from "../../../sandbox/provider/install.ts";
import { pluginVersion } from "../../../sandbox/provider/locate.ts";
import { startWorld } from "../../support/world.ts";
import { nodeGroupArgs } from "./plain-stack.ts";

const root = join(import.meta.dirname, "../../..");
const world = await startWorld({ provider: false });
afterEach(() => world.reset());
afterAll(() => world.stop());

function processes() {
  const listing = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" });
  return [...listing.matchAll(/^ *(\d+) +(\d+) +[^Z\s]\S* +(.*)/gm)].map(([, pid, parent, args]) => ({
    pid: Number(pid),
    parent: Number(parent),
    args: args!,
  }));
}

function below(pid, all = processes()) {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...below(child.pid, all)]);
}

const providersBelow = (pid) => below(pid).filter(({ args }) => /^\S*terraform-provider-aws/.test(args));
const stillRunning = (some) => processes().filter(({ pid }) => some.some((other) => other.pid === pid));

async function install(name, warm, installer = installStandIn) {
  const binDir = join(world.home, `it's ${name}`);
  // Set, so that an official plugin on the developer's machine is not found.
  vi.stubEnv("PULUMI_HOME", world.env.PULUMI_HOME);
  const standIn = await installer({ binDir, warm }).finally(vi.unstubAllEnvs);
  onTestFinished(standIn.stop);
  return { ...standIn, executable: join(binDir, "pulumi-resource-aws") };
}

/** Plays the engine: starts the plugin, holds its input open and calls it. */
async function startPlugin(executable, env = {}) {
  const plugin = spawn(executable, ["127.0.0.1:0"], {
    env: { ...world.env, ...env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void plugin.stdin.end());
  const [port] = await once(plugin.stdout, "data");
  const client = new definitions.ResourceProviderClient(`127.0.0.1:${Number(port)}`, credentials.createInsecure());
  onTestFinished(() => client.close());
  const call = (method, request) =>
    new Promise((resolve, reject) =>
      client[method](request, (error, reply) => (error ? reject(error) : resolve(reply))),
    );
  return {
    plugin,
    configure: () => call("configure", new rpc.ConfigureRequest()),
    create: (name) =>
      call(
        "create",
        new rpc.CreateRequest()
          .setUrn(`urn:pulumi:s::p::aws:eks/nodeGroup:NodeGroup::${name}`)
          .setProperties(struct.Struct.fromJavaScript(nodeGroupArgs(world, name))),
      ),
  };
}

const polls = async () => (await world.requests()).filter(({ action }) => action === "DescribeNodegroup").length;

test.each([
  ["is killed outright", (plugin) => plugin.kill("SIGKILL")],
  ["is interrupted, as newer engines do at the end of a run", (plugin) => plugin.kill("SIGINT")],
  ["loses its engine", (plugin) => plugin.stdin.end()],
])("the upstream provider ends when a cold plugin %s", async (name, end) => {
  const { plugin, configure } = await startPlugin((await install(name, false)).executable);
  await configure();
  const started = [plugin, ...below(plugin.pid)];
  expect(providersBelow(plugin.pid)).toHaveLength(1);
  end(plugin);
  await expect.poll(() => stillRunning(started), { timeout: 20_000 }).toEqual([]);
});

test("warm runs share one provider, which drops the call of an engine that dies and ends on stop", async () => {
  const standIn = await install("warm", true);
  await world.timings({ createMs: 600_000 });
  const first = await startPlugin(standIn.executable);
  await first.configure();
  const providers = providersBelow(process.pid);
  const creating = first.create("abandoned").catch((error) => error);
  await expect.poll(polls, { timeout: 20_000 }).toBeGreaterThan(2);

  first.plugin.kill("SIGKILL");
  expect(await creating).toBeInstanceOf(Error);
  async function isQuiet() {
    const before = await polls();
    await sleep(600);
    return (await polls()) === before;
  }
  await expect.poll(isQuiet, { timeout: 20_000 }).toBe(true);

  await world.timings({ createMs: 0 });
  const second = await startPlugin(standIn.executable);
  await second.configure();
  expect(((await second.create("next")) as rpc.CreateResponse).getId()).toBe("demo:next");
  expect(providers).toHaveLength(1);
  expect(providersBelow(process.pid)).toEqual(providers);

  await standIn.stop();
  expect(stillRunning(providers)).toEqual([]);
});

test("compiled to JavaScript, it refuses to start a provider without a loopback endpoint, and starts one with", async () => {
  const outDir = join(world.home, "package/dist");
  mkdirSync(outDir, { recursive: true });
  symlinkSync(join(root, "node_modules"), join(outDir, "../node_modules"));
  writeFileSync(join(outDir, "../package.json"), '{"type": "module"}');
  const flags = ["--ignoreConfig", "--noCheck", "--rewriteRelativeImportExtensions", "--module", "nodenext"];
  const sources = globSync("sandbox/provider/*.ts", { cwd: root });
  execFileSync(
    join(root, "node_modules/.bin/tsc"),
    [...flags, "--rootDir", "sandbox/provider", "--outDir", outDir, ...sources],
    { cwd: root },
  );
  const compiled = await import(join(outDir, "install.js"));

  for (const warm of [false, true]) {
    const { executable } = await install(`compiled ${warm}`, warm, compiled.installStandIn);
    const lost = await startPlugin(executable, { AWS_ENDPOINT_URL: "" });
    await expect(lost.configure()).rejects.toThrow("AWS_ENDPOINT_URL must be a loopback URL");
    expect(providersBelow(process.pid)).toEqual([]);
    if (warm) await (await startPlugin(executable)).configure();
  }
  expect(providersBelow(process.pid)).toHaveLength(1);
});

test("an installed official plugin is used in place of the stand-in", async () => {
  const official = join(world.home, "official/plugins", `resource-aws-v${pluginVersion()}`, "pulumi-resource-aws");
  mkdirSync(dirname(official), { recursive: true });
  writeFileSync(official, "");
  vi.stubEnv("PULUMI_HOME", join(world.home, "official"));
  vi.stubEnv("NODETIDE_TF_PROVIDER", "");
  const binDir = join(world.home, "official/bin");
  await installStandIn({ binDir, warm: true }).finally(vi.unstubAllEnvs);
  expect(existsSync(binDir) && readlinkSync(join(binDir, "pulumi-resource-aws"))).toBe(official);
});
