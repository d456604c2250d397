import { cpSync, existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { root } from "./operator-config.ts";

interface Manifest {
  dependencies?: Record<string, string>;
  pulumi?: { name: string; version: string };
}

const unneeded = /\.(d\.[cm]?ts|map)$/;

function manifestOf(folder: string): Manifest {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

/** As Node would find it from `folder`. */
function locate(name: string, folder: string): string {
  const candidate = join(folder, "node_modules", name);
  if (existsSync(candidate)) return candidate;
  if (folder === root) throw new Error(`The package ${name} is not installed. Run npm ci.`);
  return locate(name, dirname(folder));
}

/** Copies installed packages with all that they depend on. Nothing is fetched, so the lock file's versions hold. */
export function stagePackages(names: string[], target: string): void {
  const folders = new Set(names.map((name) => locate(name, root)));
  for (const folder of folders) {
    const needed = Object.keys(manifestOf(folder).dependencies ?? {}).filter((name) => !name.startsWith("@types/"));
    for (const name of needed) folders.add(locate(name, folder));
    const filter = (path: string): boolean => !unneeded.test(path) && basename(path) !== "node_modules";
    cpSync(folder, join(target, relative(root, folder)), { recursive: true, dereference: true, filter });
  }
}

/** `NAME VERSION` for each package that needs a Pulumi plugin. */
export function pluginsOf(names: string[]): string[] {
  const plugins = names.flatMap((name) => manifestOf(locate(name, root)).pulumi ?? []);
  return plugins.map(({ name, version }) => `${name} ${version}`);
}
