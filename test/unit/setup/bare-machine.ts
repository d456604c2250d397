import { spawn } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { which } from "../../../scripts/setup/command.mjs";

const scripts = join(import.meta.dirname, "../../../scripts");

export function writeScript(path, body) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

/** A Node 24 that records what it is asked to run. */
export const NODE = '[ "$1" = --version ] && echo v24.1.0 && exit; echo "node $*" >> "$CALLS"; eval "$TASK"';

/** A copy of the set-up scripts, with a PATH of basic tools and whatever fakes a test adds. Downloads stay local. */
export function bareMachine(onFinished) {
  const home = mkdtempSync(join(tmpdir(), "nodetide-setup-"));
  onFinished(() => rmSync(home, { recursive: true, force: true }));
  const project = join(home, "project");
  const bin = join(home, "bin");
  const env = { HOME: home, PATH: bin, CALLS: join(home, "calls"), NODETIDE_MIRROR: "http://127.0.0.1:0" };
  for (const path of ["run.mjs", "setup"])
    cpSync(join(scripts, path), join(project, "scripts", path), { recursive: true });
  const lock = (version) =>
    writeFileSync(join(project, "package-lock.json"), JSON.stringify({ packages: { "node_modules/a": { version } } }));
  lock("1.0.0");
  mkdirSync(bin);
  for (const tool of ["cp", "gzip", "mkdir", "ps", "sleep", "tar"])
    symlinkSync(which(tool, process.env), join(bin, tool));

  /** Adds a program that records its arguments. */
  const fake = (name, body = "") => writeScript(join(bin, name), `echo "${name} $*" >> "$CALLS"\n${body}`);
  fake("npm", "mkdir -p node_modules; cp package-lock.json node_modules/.package-lock.json");
  writeScript(join(bin, "node"), "echo v20.20.2");
  writeScript(join(home, "node24"), NODE);

  function start(args, extra = {}) {
    const child = spawn(process.execPath, [join(project, "scripts/run.mjs"), ...args], {
      env: { ...env, ...extra },
      cwd: home,
    });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    const done = new Promise<any>((resolve) => child.on("close", (code) => resolve({ code, output })));
    return { child, done, output: () => output };
  }

  return {
    home,
    project,
    bin,
    env,
    fake,
    lock,
    start,
    run: (args, extra = {}) => start(args, extra).done,
    calls: () =>
      existsSync(env.CALLS) ? readFileSync(env.CALLS, "utf8").trim().replaceAll(home, "~").split("\n") : [],
  };
}
