import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Stage } from "../stage.ts";
import { type Shape, settingsOf } from "./contender.ts";

async function errorsIn(eventLog: string): Promise<string> {
  const lines = (await readFile(eventLog, "utf8").catch(() => "")).split("\n").filter(Boolean);
  const diagnostics = lines.map((line) => JSON.parse(line).diagnosticEvent);
  return diagnostics.flatMap((found) => (found?.severity === "error" ? [found.message] : [])).join("\n");
}

/** With `refresh`, each update reads the cloud first, as `pulumi up --refresh` does. */
export async function plainPulumi({ world, exec }: Stage, group: string, { refresh = false } = {}) {
  const cwd = join(world.home, "peers", group);
  const stack = `organization/plain/${group}`;
  const eventLog = join(cwd, "events.jsonl");
  const project = { name: "plain", runtime: "nodejs", ...(refresh && { options: { refresh: "always" } }) };
  await mkdir(cwd, { recursive: true });
  await writeFile(join(cwd, "Pulumi.yaml"), JSON.stringify(project));
  await exec("pulumi", ["stack", "init", stack, "--no-select", "--non-interactive"], { cwd });

  async function run(command: "preview" | "up", shape: Shape) {
    await writeFile(join(cwd, "settings.json"), JSON.stringify(await settingsOf(world, group, shape)));
    await rm(eventLog, { force: true });
    // The same compile cache as nodetide's own runs have.
    const env = { PULUMI_DEBUG_COMMANDS: "true", NODE_COMPILE_CACHE: join(world.home, "peers", "compiled") };
    const program = join(import.meta.dirname, "pulumi-program.ts");
    await exec(process.execPath, [program, command, stack], { cwd, env }).catch(async (error) => {
      throw new Error((await errorsIn(eventLog)) || error.message);
    });
  }

  return {
    title: refresh ? "Pulumi, refreshing first" : "Pulumi",
    group,
    stack,
    preview: (shape: Shape) => run("preview", shape),
    apply: (shape: Shape) => run("up", shape),
  };
}
