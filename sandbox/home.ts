import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { homePaths } from "./environment.ts";

export interface Home {
  dataDir: string;
  configFile: string;
  sandboxFile: string;
  shellFile: string;
  /** Removes the files that say a sandbox is running, and lets another use the folder. */
  release(): void;
}

export function sandboxFile(folder: string): string {
  return join(folder, "sandbox.json");
}

/** Takes the folder for this process and clears what an earlier sandbox made there, and only that. */
export function claimHome(folder: string): Home {
  const paths = homePaths(folder);
  const files = {
    dataDir: join(folder, "data"),
    configFile: join(folder, "nodetide.yaml"),
    sandboxFile: sandboxFile(folder),
    shellFile: join(folder, "env.sh"),
  };
  const ours = [...Object.values(paths), ...Object.values(files)];
  const lockFile = join(folder, "sandbox.lock");
  const foreign = existsSync(lockFile) ? undefined : ours.find((path) => existsSync(path));
  if (foreign) {
    throw new Error(
      `${foreign} was not made by a sandbox and would be overwritten. Set NODETIDE_HOME to another folder.`,
    );
  }

  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // SQLite's lock is the operating system's, so it goes with this process however that ends.
  const lock = new DatabaseSync(lockFile);
  try {
    lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (cause) {
    lock.close();
    throw new Error(`Another sandbox is running in ${folder}. Stop it, or set NODETIDE_HOME to another folder.`, {
      cause,
    });
  }

  for (const path of ours) rmSync(path, { recursive: true, force: true });
  for (const path of [paths.bin, paths.state, files.dataDir]) mkdirSync(path);
  return {
    ...files,
    release(): void {
      for (const path of [files.sandboxFile, files.shellFile]) rmSync(path, { force: true });
      lock.close();
    },
  };
}
