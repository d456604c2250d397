import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { withLock } from "./cache.mjs";
import { say, step } from "./command.mjs";

function packagesOf(file) {
  return JSON.parse(readFileSync(file, "utf8")).packages;
}

/** Compares contents, not dates, which git changes. npm writes its own record last, so a broken install has none. */
function upToDate(root) {
  const wanted = Object.entries(packagesOf(join(root, "package-lock.json"))).filter(([path]) => path !== "");
  try {
    const present = packagesOf(join(root, "node_modules", ".package-lock.json"));
    return wanted.every(([path, { version, optional }]) =>
      present[path] ? present[path].version === version : optional,
    );
  } catch {
    return false;
  }
}

export async function ensurePackages(root, env) {
  if (upToDate(root)) return;
  await withLock(`packages-${createHash("sha256").update(root).digest("hex").slice(0, 12)}`, env, async () => {
    if (upToDate(root)) return;
    say("Installing the npm packages");
    await step(["npm", "ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"], { env, cwd: root });
  });
}
