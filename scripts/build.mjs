// Compiles the package into dist/. Node does not strip types under node_modules, so an installed copy needs it.
// Plain JavaScript, because npm runs it on whichever Node installs the package.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const compiler = join(root, "node_modules/typescript/bin/tsc");

if (existsSync(compiler)) {
  rmSync(join(root, "dist"), { recursive: true, force: true });
  // Standard output stays free for `npm pack --json`.
  const options = { cwd: root, stdio: ["ignore", 2, 2] };
  process.exitCode = spawnSync(process.execPath, [compiler, "--project", "tsconfig.build.json"], options).status ?? 1;
  // What the code reads from beside itself, such as the web view's pages.
  const filter = (path) => !/(\.ts|tsconfig\.json)$/.test(path);
  for (const folder of ["functions", "lib", "sandbox", "stacks"]) {
    cpSync(join(root, folder), join(root, "dist", folder), { recursive: true, filter });
  }
} else if (["pack", "publish"].includes(process.env.npm_command)) {
  console.error("The package cannot be built without its development dependencies. Run `npm ci` first.");
  process.exitCode = 1;
}
// Otherwise this is `npm ci --omit=dev` in a checkout, which runs from its source.
