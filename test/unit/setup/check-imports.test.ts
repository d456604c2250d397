import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

function check(files) {
  const root = mkdtempSync(join(tmpdir(), "nodetide-imports-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const script = join(import.meta.dirname, "../../../scripts/check-imports.ts");
  const { status, stderr } = spawnSync(process.execPath, [script, root], { encoding: "utf8" });
  return { status, faults: stderr.split("\n").filter((line) => line.includes(" -> ")) };
}

test("imports that the design allows pass", () => {
  const result = check({
    "functions/api.ts": 'import "../lib/http/app.ts";',
    "functions/engine.ts": 'import "../stacks/group.ts";',
    "stacks/group.ts": 'import "@pulumi/aws";\nimport "../lib/spec/schema.ts";',
    "lib/http/app.ts": 'import type { Stack } from "@pulumi/pulumi";\nimport "./routes.ts";',
    "lib/http/routes.ts": 'import type { App } from "./app.ts";\n// import "../../sandbox/main.ts";',
    "lib/spec/schema.ts": 'import "zod";\nimport "node:crypto";',
  });
  expect(result).toEqual({ status: 0, faults: [] });
});

test("each kind of violation fails the check and is shown with its chain of imports", () => {
  const { status, faults } = check({
    "functions/worker.ts": 'import "../stacks/group.ts";',
    "functions/sweep.ts": 'import "../lib/aws/first.ts";',
    "lib/aws/first.ts": 'export const load = () => import("./second.ts");',
    "lib/aws/second.ts": 'import "@pulumi/pulumi";',
    "lib/cli/types.ts": 'import type {\n  Cloud,\n} from "../../sandbox/cloud.ts";',
    "lib/plan/impure.ts": 'import "../store/file.ts";',
    "lib/policy/typed.ts": 'import type { Taint } from "@aws-sdk/client-eks";',
    "lib/store/file.ts": 'import "node:fs";',
    "lib/queue/a.ts": 'import { type B } from "./b.ts";',
    "lib/queue/b.ts": 'export * from "./a.ts";',
    "sandbox/cloud.ts": 'export type Spec = import("../lib/spec/schema.ts").Spec;',
    "stacks/group.ts": 'import "../lib/store/file.ts";',
  });
  expect(status).toBe(1);
  expect(faults.map((fault) => fault.split(": ")[0])).toEqual([
    "functions/sweep.ts -> lib/aws/first.ts -> lib/aws/second.ts -> @pulumi/pulumi",
    "functions/worker.ts -> stacks/group.ts",
    "lib/cli/types.ts -> sandbox/cloud.ts",
    "lib/plan/impure.ts -> lib/store/file.ts -> node:fs",
    "lib/policy/typed.ts -> @aws-sdk/client-eks",
    "lib/queue/a.ts -> lib/queue/b.ts -> lib/queue/a.ts",
    "lib/queue/b.ts -> lib/queue/a.ts -> lib/queue/b.ts",
    "sandbox/cloud.ts -> lib/spec/schema.ts",
    "stacks/group.ts -> lib/store/file.ts",
  ]);
});
