import { mkdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { say } from "./command.mjs";

const HEARTBEAT_MS = 5000;
const SILENCE_MS = 120_000;

export function cacheFolder(env) {
  return join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), ".cache"), "nodetide");
}

function take(file) {
  try {
    writeFileSync(file, String(process.pid), { flag: "wx" });
    return true;
  } catch (error) {
    if (error.code === "EEXIST") return false;
    throw new Error(`Cannot write ${file} (${error.code}). Set XDG_CACHE_HOME to a folder that you can write to.`);
  }
}

/** The holder has died, or has been silent for so long that its process number must be someone else's by now. */
function isAbandoned(file) {
  try {
    if (Date.now() - statSync(file).mtimeMs > SILENCE_MS) return true;
    const pid = Number(readFileSync(file, "utf8"));
    if (pid > 0) process.kill(pid, 0);
    return false;
  } catch (error) {
    return error.code === "ESRCH";
  }
}

function clearIfAbandoned(file) {
  if (!isAbandoned(file)) return;
  // Only one waiter may clear it, or a second could remove the lock that the first has just taken.
  const guard = `${file}.clearing`;
  if (take(guard)) {
    if (isAbandoned(file)) rmSync(file, { force: true });
    rmSync(guard, { force: true });
  } else if (isAbandoned(guard)) {
    rmSync(guard, { force: true });
  }
}

/** Runs `work` while no other start holds the lock of that name. */
export async function withLock(name, env, work) {
  const file = join(cacheFolder(env), `${name}.lock`);
  try {
    mkdirSync(cacheFolder(env), { recursive: true });
  } catch {
    // `take` reports it.
  }
  for (let tries = 0; !take(file); tries++) {
    if (tries === 2) say(`Waiting for another start to finish installing (${file})`);
    clearIfAbandoned(file);
    await sleep(100);
  }
  const heartbeat = setInterval(() => utimesSync(file, new Date(), new Date()), HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    rmSync(file, { force: true });
  }
}
