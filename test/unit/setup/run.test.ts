import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, test } from "vitest";
import { ensureChromium } from "../../../scripts/setup/chromium.mjs";
import { PROGRAMS } from "../../../scripts/setup/programs.mjs";
import { bareMachine, NODE, writeScript } from "./bare-machine.ts";

const CONDA = 'mkdir -p "$4/bin"; cp "$HOME/node24" "$4/bin/node"';
const CREATE = "create --yes --prefix ~/.cache/nodetide/conda --override-channels --channel conda-forge nodejs=24";
const NPM = "npm ci --ignore-scripts --include=dev --no-audit --no-fund";
const TASK = "node scripts/package/main.ts";
const patiently = { timeout: 15_000, interval: 20 };

/** Plays nodejs.org, on this machine. */
async function mirror(machine, onFinished, checksumOf) {
  const { from, file, sums } = PROGRAMS.node.download;
  writeScript(join(machine.home, "release/node-v24/bin/node"), NODE);
  const archive = execFileSync("tar", ["-czf", "-", "-C", join(machine.home, "release"), "node-v24"]);
  const digest = createHash("sha256").update(checksumOf(archive)).digest("hex");
  const folder = from.replace("https:/", "");
  const files = { [`${folder}/${file}`]: archive, [`${folder}/${sums}`]: `${digest}  ${file}\n` };
  const server = createServer(({ url }, response) => response.writeHead(files[url!] ? 200 : 404).end(files[url!]));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onFinished(() => void server.close());
  return { NODETIDE_MIRROR: `http://127.0.0.1:${(server.address() as any).port}` };
}

describe.concurrent("the task runner", () => {
  test("uses a suitable program on PATH, installs packages only when the lock file differs, and passes on the exit code", async ({
    expect,
    onTestFinished,
  }) => {
    const machine = bareMachine(onTestFinished);
    writeScript(join(machine.bin, "node"), NODE);
    machine.fake("micromamba", CONDA);
    expect((await machine.run(["package", "--fast"], { TASK: "exit 7" })).code).toBe(7);
    expect((await machine.run(["package"])).code).toBe(0);
    machine.lock("2.0.0");
    await machine.run(["package"]);
    expect(machine.calls()).toEqual([NPM, `${TASK} --fast`, TASK, NPM, TASK]);
  });

  test("installs once from conda-forge when two starts race, with the next client if the first fails", async ({
    expect,
    onTestFinished,
  }) => {
    const machine = bareMachine(onTestFinished);
    machine.fake("micromamba", "exit 1");
    machine.fake("conda", `sleep 0.3; ${CONDA}`);
    const results = await Promise.all([machine.run(["package"]), machine.run(["package"])]);
    expect(results.map(({ code }) => code)).toEqual([0, 0]);
    expect(machine.calls()).toEqual([`micromamba ${CREATE}`, `conda ${CREATE}`, NPM, TASK, TASK]);
  });

  test("does not trust what a killed install left, and is not held up by its lock", async ({
    expect,
    onTestFinished,
  }) => {
    const machine = bareMachine(onTestFinished);
    machine.fake("micromamba", `${CONDA}; kill -9 $PPID`);
    await machine.run(["package"]);
    machine.fake("micromamba", `[ -e "$4" ] && exit 1; ${CONDA}`);
    expect((await machine.run(["package"])).code).toBe(0);
    expect(machine.calls()).toEqual([`micromamba ${CREATE}`, `micromamba ${CREATE}`, NPM, TASK]);
  });

  test("keeps what it has installed when adding to it fails", async ({ expect, onTestFinished }) => {
    const machine = bareMachine(onTestFinished);
    machine.fake("micromamba", `[ "$1" = create ] || exit 1; ${CONDA}`);
    await machine.run(["package"]);
    expect((await machine.run(["start"])).code).toBe(1);
    await machine.run(["package"]);
    const adding = `${CREATE.replace("create", "install")} pulumi-core terraform-provider-aws=6.46 moto=5.1 flask flask-cors`;
    expect(machine.calls()).toEqual([`micromamba ${CREATE}`, NPM, TASK, `micromamba ${adding}`, TASK]);
  });

  test("falls back to the makers' release, unless its checksum is wrong", async ({ expect, onTestFinished }) => {
    const machine = bareMachine(onTestFinished);
    const refused = await machine.run(["package"], await mirror(machine, onTestFinished, () => "something else"));
    expect(refused).toEqual({ code: 1, output: expect.stringContaining("does not match its checksum") });
    expect((await machine.run(["package"], await mirror(machine, onTestFinished, (bytes) => bytes))).code).toBe(0);
    expect(machine.calls()).toEqual([NPM, TASK]);
  });

  test("says in one message what to install when nothing works", async ({ expect, onTestFinished }) => {
    const machine = bareMachine(onTestFinished);
    writeScript(join(machine.bin, "pulumi"), "echo v3.200.0");
    writeScript(join(machine.bin, "moto_server"), "");
    writeScript(join(machine.bin, "python3"), '[ "$1" = -c ] && echo 5.0.9 3.1 6.0');
    const { code, output } = await machine.run(["start"]);
    const message = output.slice(output.indexOf("Some programs could not be installed"));
    expect(code).toBe(1);
    expect(message.match(/^ {2}- [^:]+/gm)).toEqual([
      "  - Node.js 24 or later",
      "  - terraform-provider-aws 6.46",
      "  - moto 5.1 with its server",
    ]);
    expect(machine.calls()).toEqual([]);
  });

  test("runs the compiled sandbox of an installed package, without npm", async ({ expect, onTestFinished }) => {
    const machine = bareMachine(onTestFinished);
    rmSync(join(machine.project, "package-lock.json"));
    mkdirSync(join(machine.project, "dist"));
    writeScript(join(machine.bin, "node"), NODE);
    writeScript(join(machine.bin, "pulumi"), "echo v3.200.0");
    // Python's own tools, making a virtual environment that holds moto.
    writeScript(join(machine.home, "venv/moto_server"), "");
    writeScript(join(machine.home, "venv/python3"), "echo 5.1.22 3.1 6.0");
    writeScript(join(machine.home, "venv/pip"), 'echo "pip $*" >> "$CALLS"');
    machine.fake("python3", 'mkdir -p "$3"; cp -R "$HOME/venv" "$3/bin"');
    expect((await machine.run(["sandbox", "--port", "0"], { NODETIDE_TF_PROVIDER: "given" })).code).toBe(0);
    expect(machine.calls()).toEqual([
      "python3 -m venv ~/.cache/nodetide/releases/moto",
      "pip install --disable-pip-version-check moto[server]~=5.1.0",
      expect.stringMatching(/^node .*\/project\/dist\/sandbox\/main\.js --port 0$/),
    ]);
  });

  test("leaves no process behind on Ctrl-C, even one that the task forgot", async ({ expect, onTestFinished }) => {
    const machine = bareMachine(onTestFinished);
    writeScript(join(machine.bin, "node"), NODE);
    const task = machine.start(["package"], {
      TASK: 'sleep 600 >/dev/null 2>&1 & echo $! > "$HOME/pid"; echo up; wait',
    });
    await expect.poll(task.output, patiently).toContain("up\n");
    const pid = readFileSync(join(machine.home, "pid"), "utf8").trim();
    const state = () => spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout.trim();
    expect(state()).toMatch(/^[^Z]/);
    task.child.kill("SIGINT");
    expect((await task.done).code).toBe(130);
    expect(state()).toMatch(/^(Z|$)/);
  });

  test("names its tasks when given another", async ({ expect, onTestFinished }) => {
    expect(await bareMachine(onTestFinished).run(["tset"])).toEqual({
      code: 2,
      output: expect.stringContaining("test:unit"),
    });
  });

  test.skipIf(process.platform === "darwin")(
    "installs Chromium with apt-get only as root",
    async ({ expect, onTestFinished }) => {
      const machine = bareMachine(onTestFinished);
      machine.fake("apt-get", '[ "$1" = update ] || cp "$HOME/node24" "$PATH/chromium"');
      await expect(ensureChromium(machine.env, false)).rejects.toThrow("sudo apt-get install chromium");
      expect(machine.calls()).toEqual([]);
      expect(await ensureChromium(machine.env, true)).toBe(join(machine.bin, "chromium"));
      await expect(ensureChromium({ ...machine.env, CHROMIUM: "nowhere" })).rejects.toThrow("CHROMIUM names nowhere");
    },
  );
});
