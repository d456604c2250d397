import { execFile, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { awaitLine, endChild } from "../../../sandbox/child.ts";
import { sandboxEnvironment } from "../../../sandbox/environment.ts";
import { sizesIn } from "../../support/cases.ts";
import { eventually } from "../../support/service.ts";

const checkout = join(import.meta.dirname, "../../..");
const root = await mkdtemp(join(tmpdir(), "nodetide-install-"));
const project = join(root, "a project");
const installed = join(project, "node_modules/nodetide");
const command = join(project, "node_modules/.bin/nodetide");
const installMs = 900_000;

async function run(file: string, args: string[], options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}) {
  const settings = { cwd: project, env: sandboxEnvironment({ home: root }), maxBuffer: 2 ** 26, ...options };
  const result = await promisify(execFile)(file, args, settings).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return result.stdout;
}

/** Some dependencies' install scripts report usage or have `pulumi` fetch a plugin. Neither may happen here. */
function npm(args: string[], cwd = project) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^npm_(config_local_prefix|package_|lifecycle_)/.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited),
    PATH: join(root, "bin") + delimiter + process.env.PATH,
    SCARF_ANALYTICS: "false",
    // In the environment, so that they reach the install that npm runs inside a clone.
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_fund: "false",
    npm_config_update_notifier: "false",
  };
  return run("npm", args, { cwd, env });
}

async function tarball() {
  const [{ filename }] = JSON.parse(await npm(["pack", "--json", "--pack-destination", root], checkout));
  return join(root, filename);
}

/** The committed HEAD, or for sources without a history, a repository made from them. */
async function gitUrl() {
  if (existsSync(join(checkout, ".git")))
    return `git+${pathToFileURL(checkout)}#${(await run("git", ["rev-parse", "HEAD"], { cwd: checkout })).trim()}`;
  const cwd = join(root, "repository");
  await cp(checkout, cwd, { recursive: true, filter: (path) => path !== join(checkout, "node_modules") });
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Sources"]])
    await run("git", args, { cwd });
  return `git+${pathToFileURL(cwd)}`;
}

const program = `import * as pulumi from "@pulumi/pulumi";
import { NodeGroup, type NodeGroupArgs } from "nodetide";

const args: NodeGroupArgs = { clusterName: pulumi.output("demo"), instanceTypes: ["m6i.large"], size: { min: 1, max: 3 } };
export const name: pulumi.Output<string> = new NodeGroup("batch", args).autoScalingGroupName;
// @ts-expect-error The types must be real ones, which refuse this.
new NodeGroup("wrong", { ...args, capacityType: "FREE" });
`;

beforeAll(async () => {
  await Promise.all([project, join(root, "bin")].map((folder) => mkdir(folder)));
  await writeFile(join(root, "bin/pulumi"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  await writeFile(join(project, "package.json"), JSON.stringify({ private: true }));
  // A Pulumi project is CommonJS unless it says otherwise.
  await Promise.all(["index.ts", "module.mts"].map((name) => writeFile(join(project, name), program)));
  const compilerOptions = { module: "nodenext", strict: true, noEmit: true, skipLibCheck: true, types: [] };
  await writeFile(
    join(project, "tsconfig.json"),
    JSON.stringify({ compilerOptions, files: ["index.ts", "module.mts"] }),
  );
});
afterAll(() => rm(root, { recursive: true, force: true, maxRetries: 3 }));

// Both go into one project, so that the second finds the dependencies in place.
describe.each([
  ["npm pack", tarball],
  ["a git URL", gitUrl],
])("installed from %s", (_, source) => {
  beforeAll(async () => {
    await rm(installed, { recursive: true, force: true });
    await npm(["install", `nodetide@${await source()}`]);
  }, installMs);

  test("holds compiled code, and imports no package that it does not declare", async () => {
    const files = await readdir(installed, { recursive: true });
    expect(files).toEqual(expect.arrayContaining(["LICENSE", "schema/node-groups.schema.json"]));
    expect(files.filter((file) => /^(test|lib)\b|^dist.*(?<!\.d)\.ts$/.test(file))).toEqual([]);

    const entryPoints = files.filter(
      (file) => /^(bin|dist|scripts)\/.*\.m?js$/.test(file) && !file.includes("/browser/"),
    );
    const settings = {
      bundle: true,
      external: ["*"],
      format: "esm" as const,
      metafile: true,
      write: false,
      outdir: "unwritten",
    };
    const { metafile } = await build({ ...settings, absWorkingDir: installed, entryPoints, platform: "node" });
    const imported = Object.values(metafile!.inputs).flatMap(({ imports }) => imports.map(({ path }) => path));
    const packages = new Set(
      imported
        .filter((path) => !path.startsWith(".") && !isBuiltin(path))
        .map((path) => path.match(/^(@[^/]+\/)?[^/]+/)![0]),
    );
    const { dependencies, peerDependencies } = JSON.parse(await readFile(join(installed, "package.json"), "utf8"));
    expect(packages).toContain("commander");
    expect([...packages].filter((name) => !(name in dependencies || name in peerDependencies))).toEqual([]);
  });

  test("gives the NodeGroup component with its types, to CommonJS and to modules", async () => {
    const script = `const { NodeGroup } = require("nodetide");
      import("nodetide").then((same) => console.log(JSON.stringify([
        same.NodeGroup === NodeGroup,
        NodeGroup.prototype instanceof require("@pulumi/pulumi").ComponentResource,
        "$schema" in require("nodetide/schema/node-groups.schema.json"),
      ])));`;
    const [loaded] = await Promise.all([
      run("node", ["-e", script]),
      run(join(checkout, "node_modules/.bin/tsc"), ["--project", "."]),
    ]);
    expect(JSON.parse(loaded)).toEqual([true, true, true]);
  });

  test("runs the main job: a group is made, the autoscaler moves it, and the state follows", async ({
    onTestFinished,
  }) => {
    const env = {
      ...sandboxEnvironment({ home: root }),
      PORT: "0",
      NODETIDE_TF_PROVIDER: process.env.NODETIDE_TF_PROVIDER,
    };
    const sandbox = spawn(command, ["sandbox"], { cwd: project, env, stdio: ["ignore", "pipe", "inherit"] });
    onTestFinished(() => endChild(sandbox, 40_000));
    await awaitLine(sandbox, /The sandbox is ready/, "nodetide sandbox");
    const nodetide = (...args: string[]) => run(command, args, { env });

    const applied = await nodetide("apply", "-f", join(installed, "examples/batch.yaml"));
    expect(applied).toContain("+ labels.cost-center: cc-1234");
    expect(await nodetide("sandbox", "autoscale", "demo/batch", "7")).toContain("from 2 to 7");
    const { stack } = await eventually(async () => {
      const { status } = JSON.parse(await nodetide("get", "demo/batch", "-o", "json"));
      return status.size.state === 7 ? status : undefined;
    }, "the state to follow");

    const running = JSON.parse(await readFile(join(project, ".nodetide/sandbox.json"), "utf8"));
    const { deployment } = JSON.parse(await run("pulumi", ["stack", "export", "--stack", stack], { env: running.env }));
    expect(sizesIn(deployment)).toEqual({ inputs: 7, outputs: 7, stack: 7 });
    const page = await fetch(running.url);
    expect([page.status, page.headers.get("content-type")]).toEqual([200, expect.stringContaining("text/html")]);
  });
});
