// `pulumi preview --expect-no-changes` on the project in the working folder, for a CLI that was installed without its
// Node language host. The Automation API's host runs the folder's `index.js` in its place.
import { createRequire } from "node:module";
import { join } from "node:path";
import { LocalWorkspace, Stack } from "@pulumi/pulumi/automation/index.js";

const program = async () => createRequire(import.meta.url)(join(process.cwd(), "index.js"));
const workspace = await LocalWorkspace.create({ workDir: process.cwd(), program });
const stack = await Stack.select(process.argv[2]!, workspace);
console.log((await stack.preview({ expectNoChanges: true, diff: true })).stdout);
