import { existsSync, globSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";

/** The version of the plugin that @pulumi/aws asks the engine for. */
export function pluginVersion(): string {
  return createRequire(import.meta.url)("@pulumi/aws/package.json").version;
}

/** The official plugin, if `pulumi plugin install` has put it in its usual place. */
export function findOfficialPlugin(): string | undefined {
  const folder = join(
    process.env.PULUMI_HOME || join(homedir(), ".pulumi"),
    "plugins",
    `resource-aws-v${pluginVersion()}`,
  );
  const plugin = join(folder, "pulumi-resource-aws");
  return existsSync(plugin) && !existsSync(`${folder}.partial`) ? plugin : undefined;
}

/** terraform-provider-aws: where NODETIDE_TF_PROVIDER says, or else in a conda environment that is on PATH. */
export function findUpstreamProvider(): string {
  const named = process.env.NODETIDE_TF_PROVIDER;
  if (named) {
    if (existsSync(named)) return resolve(named);
    throw new Error(`NODETIDE_TF_PROVIDER names ${named}, which does not exist. Correct it or unset it.`);
  }
  for (const folder of (process.env.PATH ?? "").split(delimiter)) {
    const cwd = resolve(folder, "../plugins/registry.terraform.io/hashicorp/aws");
    const newest = globSync("*/*/terraform-provider-aws*", { cwd })
      .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
      .at(-1);
    if (newest) return join(cwd, newest);
  }
  throw new Error(
    "terraform-provider-aws was not found. Start through `npm start` or `npm test`, which install it, " +
      "or set NODETIDE_TF_PROVIDER to its binary.",
  );
}
