import { execFile, spawn } from "node:child_process";
import { mkdtemp, readFile, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { awaitLine, endChild } from "../../../sandbox/child.ts";
import { carriesSize } from "../../support/cases.ts";

const checkout = join(import.meta.dirname, "../../..");
const readme = await readFile(join(checkout, "README.md"), "utf8");
const [, story, slack] = [...readme.matchAll(/```sh\n(.*?)```/gs)].map(([, commands]) => commands);
const cwd = await mkdtemp(join(tmpdir(), "nodetide-readme-"));
const { NODETIDE_HOME: _, ...env } = process.env;
const server = spawn(process.execPath, [join(checkout, "scripts/run.mjs"), "start"], {
  cwd,
  env: { ...env, PORT: "0" },
  stdio: ["ignore", "pipe", "inherit"],
});

async function shell(commands: string) {
  const run = promisify(execFile)("bash", ["-e", "-o", "pipefail", "-c", `exec 2>&1\n${commands}`], { cwd, env });
  const { stdout } = await run.catch((error) => Promise.reject(new Error(error.stdout)));
  return stdout;
}

async function control(path: string): Promise<any> {
  const { awsEndpoint } = JSON.parse(await readFile(join(cwd, ".nodetide/sandbox.json"), "utf8"));
  return (await fetch(`${awsEndpoint}/_sandbox/${path}`)).json();
}

beforeAll(async () => {
  await symlink(join(checkout, "examples"), join(cwd, "examples"));
  await awaitLine(server, /The sandbox is ready/, "npm start");
});
afterAll(async () => {
  await endChild(server, 40_000);
  await rm(cwd, { recursive: true, force: true, maxRetries: 3 });
});

test("the README's story does what it says", async () => {
  const output = await shell(story);
  expect(output).toMatch(/"cost-center": "cc-1234".*"value": "data"/s);
  const exported = output.slice(output.indexOf("from 2 to 7")).match(/"desiredSize": \d+/g);
  expect(exported).toEqual(Array(3).fill('"desiredSize": 7'));
  expect(output).toMatch(/no changes/i);
  expect((await control("groups?group=demo/batch")).autoScalingGroup).toMatchObject({
    MaxSize: 20,
    DesiredCapacity: 7,
  });
  expect((await control("requests")).filter(carriesSize).map(({ action }: any) => action)).toEqual(["CreateNodegroup"]);
});

test("the README's Slack commands create a group and replace it", async () => {
  expect(await shell(`. .nodetide/env.sh\n${slack}`)).toContain("kubectl drain");
  const { nodegroup } = await control("groups?group=demo/ml");
  expect(nodegroup).toMatchObject({ instanceTypes: ["g5.2xlarge"], amiType: "AL2023_x86_64_NVIDIA" });
  expect(await shell(". .nodetide/env.sh\nnodetide get demo/ml -o json")).toContain('"phase": "ready"');
  expect(await shell(". .nodetide/env.sh\nnodetide doctor --config .nodetide/nodetide.yaml")).toContain("AWS agree");
});
