import { copyFile, mkdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { findUpstreamProvider } from "../../../sandbox/provider/locate.ts";
import type { Stage } from "../stage.ts";
import { type Contender, settingsOf } from "./contender.ts";

/** OpenTofu on the provider binary that the stand-in drives. It needs no `init`, and so asks no registry. */
export async function openTofu({ world, exec }: Stage, group: string): Promise<Contender> {
  const cwd = join(world.home, "peers", group);
  const plugins = join(cwd, "plugins");
  await mkdir(plugins, { recursive: true });
  await symlink(findUpstreamProvider(), join(plugins, "terraform-provider-aws"));
  await copyFile(join(import.meta.dirname, "group.tf"), join(cwd, "main.tf"));
  // An installed provider would be hashed at each run, over a gigabyte of it, which Pulumi is spared.
  const overrides = `dev_overrides {\n"registry.terraform.io/hashicorp/aws" = ${JSON.stringify(plugins)}\n}`;
  await writeFile(join(cwd, "tofu.rc"), `provider_installation {\n${overrides}\n}\n`);
  // The stand-in gives the provider these settings, so it gets them here too.
  const tuning = { GOGC: "400", TF_LOG_SDK: "OFF", TF_LOG_PROVIDER_AWS: "OFF", TF_LOG_AWS_BASE: "OFF" };
  const env = { ...tuning, TF_CLI_CONFIG_FILE: join(cwd, "tofu.rc"), TF_IN_AUTOMATION: "1" };

  return {
    title: "OpenTofu",
    group,
    async apply(shape) {
      const settings = await settingsOf(world, group, shape);
      await writeFile(join(cwd, "terraform.tfvars.json"), JSON.stringify({ settings }));
      await exec("tofu", ["apply", "-auto-approve", "-input=false", "-no-color"], { cwd, env }).catch((error) => {
        throw new Error(error.stderr || error.message);
      });
    },
  };
}
