#!/usr/bin/env node
// Plain JavaScript without packages, because it may start on Node 20.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const at = (path) => new URL(`../${path}`, import.meta.url);
const args = process.argv.slice(2);
const isCheckout = existsSync(at("functions/cli.ts"));

function fail(message) {
  console.error(`error: ${message}`);
  process.exitCode = 1;
}

/** Hands over to the Node 24 that the sandbox has set up, if it has. */
async function runOnNewerNode() {
  const { run, which } = await import("../scripts/setup/command.mjs");
  const { PROGRAMS } = await import("../scripts/setup/programs.mjs");
  const { withCache } = await import("../scripts/setup/toolchain.mjs");
  const env = withCache(process.env);
  if (!PROGRAMS.node.present(env)) {
    return fail(
      `nodetide needs Node.js 24 or later, and this is ${process.version}. Install it from https://nodejs.org, ` +
        "or run `nodetide sandbox` once, which sets up a copy for nodetide alone.",
    );
  }
  const command = [which("node", env), fileURLToPath(import.meta.url), ...args];
  process.exitCode = await run(command, { env }).catch((interrupted) => interrupted.exitCode ?? 1);
}

if (args[0] === "sandbox") await import("../scripts/run.mjs");
else if (Number.parseInt(process.versions.node, 10) < 24) await runOnNewerNode();
else if (isCheckout && !existsSync(at("node_modules"))) fail("The npm packages are not installed. Run `npm ci`.");
else {
  (await import("node:module")).enableCompileCache?.();
  await import(at(isCheckout ? "functions/cli.ts" : "dist/functions/cli.js"));
}
