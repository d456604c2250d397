// Run by publish-stack in the stack's folder, with its request on standard input.
import { json } from "node:stream/consumers";
import { secret } from "@pulumi/pulumi";
import { LocalWorkspace } from "@pulumi/pulumi/automation/index.js";

const { projectName, stackName, outputs, secrets } = (await json(process.stdin)) as {
  projectName: string;
  stackName: string;
  outputs: Record<string, unknown>;
  secrets: Record<string, unknown>;
};

const program = async (): Promise<Record<string, unknown>> => ({
  ...outputs,
  ...Object.fromEntries(Object.entries(secrets).map(([name, value]) => [name, secret(value)])),
});
const stack = await LocalWorkspace.createOrSelectStack({ projectName, stackName, program }, { workDir: process.cwd() });
await stack.up();
