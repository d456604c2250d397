import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stackSettings } from "../../../lib/pulumi/state.ts";
import { atMost, compare, type Findings } from "../report.ts";
import { sizesIn, storedState } from "../server.ts";
import type { Stage } from "../stage.ts";
import { rounds, timed } from "../timing.ts";

/** A little over the follow cooldown, so that each event is an isolated one. */
export const lullMs = 2100;

async function refresher({ world, exec }: Stage, stack: string) {
  const [, project, name] = stack.split("/");
  const cwd = join(world.home, "refresh");
  const settings = stackSettings({ version: 3, deployment: storedState(world, stack) }, "passphrase");
  await mkdir(cwd, { recursive: true });
  await writeFile(join(cwd, "Pulumi.yaml"), JSON.stringify({ name: project, runtime: "nodejs" }));
  await writeFile(join(cwd, `Pulumi.${name}.yaml`), JSON.stringify(settings));
  return () => exec("pulumi", ["refresh", "--yes", "--skip-preview", "--non-interactive", "--stack", stack], { cwd });
}

/** An event that changes the size and one that does not, beside `pulumi refresh` on the same stack. */
export async function measureFollow(stage: Stage, runs: number): Promise<Findings> {
  const { world } = stage;
  const server = await stage.serve();
  await stage.ensureGroups(server, ["single"]);
  const group = await server.watch("single");
  const refresh = await refresher(stage, group.stack);
  const wrong: string[] = [];

  const samples = await rounds(runs, async (round) => {
    const size = 4 + (round % 2) * 2;
    await group.move(size - 1);
    const refreshMs = await timed(refresh);
    const refreshed = sizesIn(storedState(world, group.stack))[1];
    if (refreshed !== size - 1) wrong.push(`pulumi refresh wrote ${refreshed}, not ${size - 1}.`);

    await group.move(size);
    const followMs = await timed(() => Promise.all([server.post(group.event), group.written(size)]));
    await server.idle();
    await sleep(lullMs);

    await world.clearRequests();
    const before = server.pulumiRuns().length;
    const unchangedMs = await timed(() => server.post(group.event).then(server.idle));
    const awsCalls = (await world.requests()).length;
    return { refreshMs, followMs, unchangedMs, awsCalls, processes: server.pulumiRuns().length - before };
  });

  return {
    rows: [
      compare("Event → state written", samples.followMs, "`pulumi refresh`", samples.refreshMs, 0.3),
      compare("Event that changes nothing", samples.unchangedMs, "`pulumi refresh`", samples.refreshMs, 0.02),
      atMost("… its AWS calls", Math.max(...samples.awsCalls), 1),
      atMost("… its Pulumi processes", Math.max(...samples.processes), 0),
    ],
    wrong,
    samples,
  };
}
