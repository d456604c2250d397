import { spawn, spawnSync } from "node:child_process";
import { accessSync, constants as fileModes, statSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const GRACE_MS = 30_000;
const STRAGGLER_MS = 2000;

/** The user stopped the command, so no other way should be tried. */
export class Interrupted extends Error {
  constructor(exitCode) {
    super("Interrupted");
    this.exitCode = exitCode;
  }
}

/** Progress goes to standard error, so that a task's own output can be piped. */
export function say(text) {
  console.error(`[set-up] ${text}`);
}

export function isExecutable(path) {
  try {
    accessSync(path, fileModes.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function folders(env) {
  return (env.PATH ?? "").split(delimiter).filter(Boolean);
}

export function which(name, env) {
  return folders(env)
    .map((folder) => resolve(folder, name))
    .find(isExecutable);
}

/** What a quick command prints, or nothing if it fails. */
export function output([file, ...args], env) {
  const result = spawnSync(file, args, { env, encoding: "utf8", timeout: 60_000 });
  return result.status === 0 ? result.stdout : undefined;
}

/** Running processes. The start time is part of `id`, so that a reused number is not mistaken for one of ours. */
function processes() {
  const listing = output(["ps", "-A", "-o", "pid=,ppid=,stat=,lstart="], process.env) ?? "";
  return [...listing.matchAll(/^ *(\d+) +(\d+) +[^Z\s]\S* +(.+)$/gm)].map(([, pid, parent, started]) => ({
    pid: Number(pid),
    parent: Number(parent),
    id: `${pid} ${started}`,
  }));
}

/** Those of `known` that still run, with everything that they or `root` have started. */
function descendants(root, known) {
  const all = processes();
  const found = all.filter(({ id, parent }) => parent === root || known.some((other) => other.id === id));
  for (const { pid } of found) found.push(...all.filter((other) => other.parent === pid && !found.includes(other)));
  return found;
}

function kill(list, signal) {
  for (const { pid } of list) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended by itself.
    }
  }
}

/** Passes a signal on, gives the child time to wind up, and then ends whatever it has left behind. */
async function stopTree(child, signal) {
  const running = () => child.exitCode === null && child.signalCode === null;
  let tree = descendants(child.pid, []);
  const waitWhile = async (busy, limit) => {
    for (const end = Date.now() + limit; busy() && Date.now() < end; ) {
      await sleep(100);
      tree = descendants(running() ? child.pid : undefined, tree);
    }
  };
  child.kill(signal);
  await waitWhile(running, GRACE_MS);
  child.kill("SIGKILL");
  kill(tree, "SIGTERM");
  await waitWhile(() => tree.length > 0, STRAGGLER_MS);
  kill(tree, "SIGKILL");
}

/** Runs a command on our terminal and gives its exit code. Throws `Interrupted` if we are told to stop meanwhile. */
export async function run([file, ...args], options) {
  const child = spawn(file, args, { stdio: "inherit", ...options });
  let stopping;
  const stop = (signal) => {
    stopping ??= stopTree(child, signal);
  };
  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    const code = await new Promise((resolve) => {
      child.on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal]));
      child.on("error", (error) => {
        console.error(`Could not run ${file}: ${error.code === "ENOENT" ? "not found" : error.message}`);
        resolve(127);
      });
    });
    if (!stopping) return code;
    await stopping;
    throw new Interrupted(code);
  } finally {
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}

/** Runs one step of the set-up, with its output as progress. Throws if it fails. */
export async function step(command, options) {
  const code = await run(command, { stdio: ["ignore", 2, 2], ...options }).catch((error) => {
    // Whatever the installer's own code, the task did not run.
    throw error instanceof Interrupted ? new Interrupted(error.exitCode || 130) : error;
  });
  if (code !== 0) throw new Error(`\`${command.join(" ")}\` failed with exit code ${code}`);
}
