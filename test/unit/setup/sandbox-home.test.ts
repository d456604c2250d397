import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { claimHome } from "../../../sandbox/home.ts";
import { fastConfig } from "../../support/fast-service.ts";

test("a sandbox's start spares a real server that keeps its data in the same folder", () => {
  const dataDir = mkdtempSync(join(tmpdir(), "nodetide-home-"));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  claimHome(dataDir).release();
  const backend = fileURLToPath(fastConfig({ dataDir }).pulumi.backendUrl);
  mkdirSync(backend, { recursive: true });
  const files = [join(backend, "stack.json"), join(dataDir, "nodetide.sqlite")];
  for (const file of files) writeFileSync(file, "real");
  claimHome(dataDir).release();
  expect(files.filter(existsSync)).toEqual(files);
});
