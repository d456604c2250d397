import { readdirSync, readFileSync } from "node:fs";
import { adminToken, deployLambdas, type FunctionName, type Lambdas, signingSecret } from "../support/lambda.ts";
import { httpEvent, scheduleEvent, slackEvent } from "../support/lambda-events.ts";
import { startWorld } from "../support/world.ts";

const samples = 5;
const group = "/v1/clusters/demo/node-groups/batch";

/** Nothing for a process that has just ended. */
function proc(pid: string, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** Resident memory of a process and all below it. Shared pages count once for each, so this errs on the high side. */
function treeMb(root: number) {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const children = Map.groupBy(pids, (pid) => /\) \S (\d+)/.exec(proc(pid, "stat"))?.[1]);
  const tree = [String(root)];
  for (const pid of tree) tree.push(...(children.get(pid) ?? []));
  return tree.reduce((sum, pid) => sum + Number(/VmRSS:\s+(\d+)/.exec(proc(pid, "status"))?.[1] ?? 0), 0) / 1024;
}

async function workerPeak(lambdas: Lambdas) {
  const { pid } = await lambdas.instanceOf("worker");
  let peak = 0;
  const timer = setInterval(() => (peak = Math.max(peak, treeMb(pid))), 100);
  try {
    await lambdas.perform("PUT", group, { instanceTypes: ["m6i.large"], size: { min: 1, max: 10, initial: 2 } });
    await lambdas.perform("PATCH", `${group}?allow=roll`, { disk: { size: 50 } });
  } finally {
    clearInterval(timer);
  }
  await lambdas.recycle("worker");
  return Math.round(peak);
}

/** Cold start is from starting the process to a first reply that needs the table. Memory is read from Linux's /proc. */
export async function measureLambda(): Promise<{
  coldStartMs: Record<string, number[]>;
  workerPeakMb: number;
  workerLimitMb: number;
}> {
  const world = await startWorld({ provider: "cold" });
  let lambdas: Lambdas | undefined;
  try {
    lambdas = await deployLambdas(world);
    const workerPeakMb = await workerPeak(lambdas);
    await world.clearEvents();
    await world.autoscale("demo/batch", 3);
    const [launch] = await world.events();
    const firstEvents = {
      api: () => httpEvent("GET", group, { authorization: `Bearer ${adminToken}` }),
      slack: () => slackEvent("status demo/batch", signingSecret),
      events: () => launch,
      sweep: scheduleEvent,
    };
    const coldStartMs: Record<string, number[]> = {};
    for (const [name, event] of Object.entries(firstEvents) as [FunctionName, () => unknown][]) {
      coldStartMs[name] = [];
      for (let sample = 0; sample < samples; sample++) {
        await lambdas.recycle(name);
        const started = performance.now();
        const reply = await lambdas.invoke(name, event());
        coldStartMs[name].push(performance.now() - started);
        if ((reply?.statusCode ?? 200) !== 200 || reply?.accepted === false) throw new Error(JSON.stringify(reply));
      }
    }
    return { coldStartMs, workerPeakMb, workerLimitMb: lambdas.definitionOf("worker").MemorySize };
  } finally {
    await lambdas?.stop();
    await world.stop();
  }
}
