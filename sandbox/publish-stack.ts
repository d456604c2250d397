import { execFile } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { modulePath } from "./child.ts";
import { type Environment, homePaths } from "./environment.ts";

export interface PublishOptions {
  /** More outputs, stored as secrets. */
  secrets?: Record<string, unknown>;
  /** In place of the sandbox's own. */
  passphrase?: string;
}

/** Creates or updates a real Pulumi stack `project/stack` whose program exports these outputs and nothing else. */
export async function publishStack(
  sandbox: { home: string; env: Environment },
  name: string,
  outputs: Record<string, unknown>,
  { secrets = {}, passphrase }: PublishOptions = {},
): Promise<void> {
  const [, projectName, stackName] = /^(?:organization\/)?(\w[\w.-]*)\/(\w[\w.-]*)$/.exec(name) ?? [];
  if (!projectName || !stackName) throw new Error(`A stack's name is project/stack, not ${name}.`);
  const cwd = join(homePaths(sandbox.home).stacks, projectName, stackName);
  await mkdir(cwd, { recursive: true });
  await writeFile(join(cwd, "Pulumi.yaml"), JSON.stringify({ name: projectName, runtime: "nodejs" }));
  const env = { ...sandbox.env, ...(passphrase !== undefined && { PULUMI_CONFIG_PASSPHRASE: passphrase }) };
  // A process of its own, because the Automation API adds this one's environment to the one it is given.
  const run = promisify(execFile)(process.execPath, [modulePath("./outputs-program")], { cwd, env });
  run.child.stdin?.end(JSON.stringify({ projectName, stackName, outputs, secrets }));
  await run;
}
