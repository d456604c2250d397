import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, test, vi } from "vitest";
import { Controls } from "../../../sandbox/aws/control/client.ts";
import { awaitLine, endChild } from "../../../sandbox/child.ts";
import { sandboxEnvironment } from "../../../sandbox/environment.ts";

// The sandbox runs from a copy, beside a server that only reports what it was given.
const SERVER = `
import { createServer } from "node:http";
const events = [];
const server = createServer((request, response) => {
  if (request.url === "/v1/events") events.push(request.headers.authorization);
  response.end(JSON.stringify({ events, env: process.env }));
}).listen(process.env.PORT, "127.0.0.1", () => console.log("nodetide listening on http://127.0.0.1:" + server.address().port));
`;
const checkout = join(import.meta.dirname, "../../..");
const root = mkdtempSync(join(tmpdir(), "nodetide-"));
cpSync(join(checkout, "sandbox"), join(root, "sandbox"), { recursive: true });
cpSync(join(checkout, "package.json"), join(root, "package.json"));
symlinkSync(join(checkout, "node_modules"), join(root, "node_modules"));
mkdirSync(join(root, "functions"));
writeFileSync(join(root, "functions/serve.ts"), SERVER);

const home = join(root, "it's my home");
const main = join(root, "sandbox/main.ts");
const users = {
  AWS_PROFILE: "users-own",
  AWS_SESSION_TOKEN: "users-own",
  AWS_ENDPOINT_URL_EKS: "users-own",
  AWS_WEB_IDENTITY_TOKEN_FILE: "users-own",
  PULUMI_ACCESS_TOKEN: "users-own",
  PULUMI_BACKEND_URL: `file://${root}/users-own`,
};
const env = { ...sandboxEnvironment({ home: root }), ...users, NODETIDE_HOME: home, PORT: "0" };
const started: ReturnType<typeof spawn>[] = [];
const run = (args: string[], more = {}) =>
  promisify(execFile)(process.execPath, [main, ...args], { env: { ...env, ...more } });

afterAll(async () => {
  await Promise.all(started.map((child) => endChild(child)));
  rmSync(root, { recursive: true, force: true });
});

async function start() {
  const child = spawn(process.execPath, [main], { env, stdio: ["ignore", "pipe", "inherit"] });
  started.push(child);
  await awaitLine(child, /Ctrl-C/, "The sandbox");
  const sandbox = JSON.parse(readFileSync(join(home, "sandbox.json"), "utf8"));
  return { child, sandbox, controls: new Controls(sandbox.awsEndpoint) };
}

function processes() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).trim().split("\n");
  return lines.map((line) => line.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith("Z"));
}

async function expectNothingLeft(child, signal) {
  const all = processes();
  const family = new Set([String(child.pid)]);
  for (const parent of family) for (const [pid, ppid] of all) if (ppid === parent) family.add(pid);
  expect(family.size).toBeGreaterThan(3);
  child.kill(signal);
  await once(child, "exit");
  await vi.waitFor(() => expect(processes().filter(([pid]) => family.has(pid))).toEqual([]), {
    timeout: 20_000,
    interval: 100,
  });
}

test("the environment takes nothing from the user that could name an account, a backend or a proxy", () => {
  const outer = { ...users, HTTPS_PROXY: "users-own", PULUMI_HOME: "users-own", NODE_OPTIONS: "users-own", LANG: "C" };
  const built = sandboxEnvironment({ home: "/home", endpoint: "http://127.0.0.1:1" }, outer);
  expect(JSON.stringify(built)).not.toContain("users-own");
  expect(built).toMatchObject({
    LANG: "C",
    AWS_EC2_METADATA_DISABLED: "true",
    PULUMI_BACKEND_URL: "file:///home/sandbox-state",
  });
});

test("a home with someone else's files in the way is refused and left as it was", async () => {
  const foreign = join(root, "foreign");
  mkdirSync(foreign);
  writeFileSync(join(foreign, "nodetide.yaml"), "mine");
  await expect(run([], { NODETIDE_HOME: foreign })).rejects.toThrow("was not made by a sandbox");
  expect(readdirSync(foreign)).toEqual(["nodetide.yaml"]);
  expect(readFileSync(join(foreign, "nodetide.yaml"), "utf8")).toBe("mine");
});

test("the sandbox serves, keeps its home to itself, leaves no process however it ends, and starts afresh", async () => {
  const first = await start();
  const { sandbox, controls } = first;
  expect(Object.keys(sandbox)).toEqual(["url", "token", "awsEndpoint", "slackSigningSecret", "env"]);
  await expect(run([])).rejects.toThrow("Another sandbox is running");

  const script =
    '. "$NODETIDE_HOME/env.sh"; env | grep users-own; pulumi stack output --json -s organization/platform/demo';
  const outputs = JSON.parse(execFileSync("sh", ["-c", script], { env, encoding: "utf8" }));
  expect(outputs).toMatchObject({ team: "data", costCenter: "cc-1234" });

  await controls.seedGroups({ count: 1, prefix: "batch" });
  expect((await run(["autoscale", "demo/batch-0", "7"])).stdout).toContain("from 1 to 7");
  expect(JSON.parse((await run(["describe", "demo/batch-0"])).stdout).scalingConfig.desiredSize).toBe(7);
  await controls.eventsDelivered();
  const server: any = await (await fetch(sandbox.url)).json();
  expect(server.events).toHaveLength(7);
  expect(server.env).toMatchObject({
    AWS_ENDPOINT_URL: sandbox.awsEndpoint,
    SLACK_SIGNING_SECRET: sandbox.slackSigningSecret,
  });
  expect(JSON.stringify(server.env)).not.toContain("users-own");

  const clusters = await controls.control("GET", "clusters");
  writeFileSync(join(home, "notes.txt"), "mine");
  writeFileSync(join(home, "data/records"), "old");
  await expectNothingLeft(first.child, "SIGKILL");

  const second = await start();
  expect(await second.controls.control("GET", "clusters")).toEqual(clusters);
  expect([existsSync(join(home, "notes.txt")), existsSync(join(home, "data/records"))]).toEqual([true, false]);
  await expectNothingLeft(second.child, "SIGINT");
  expect(second.child.exitCode).toBe(0);
  await expect(run(["describe", "demo/batch-0"])).rejects.toThrow("No sandbox is running");
});
