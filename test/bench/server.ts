import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { fileURLToPath } from "node:url";
import { type ServiceOptions, startService } from "../support/service.ts";
import type { World } from "../support/world.ts";
import { until } from "./timing.ts";

export type Server = Awaited<ReturnType<typeof startServer>>;

/** The product's defaults, which the test service shortens. A sweep would follow sizes that are meant for an event. */
export const timing = { sweep: "1h", drift: "15m", poll: "10s", followCooldown: "2s" };

const atRest = ["succeeded", "failed", "cancelled", "awaiting-approval", "awaiting-drain"];

/** The desired size in each of the three places where a state holds it. */
export function sizesIn({ resources }: any): number[] {
  const group = resources.find(({ type }: any) => type === "aws:eks/nodeGroup:NodeGroup");
  const stack = resources.find(({ type }: any) => type === "pulumi:pulumi:Stack");
  return [group.inputs.scalingConfig.desiredSize, group.outputs.scalingConfig.desiredSize, stack.outputs.desiredSize];
}

/** A stack's state as the file backend holds it, without the time that the CLI takes to start. */
export function storedState(world: World, stack: string): any {
  const [, project = "", name] = stack.split("/");
  const file = join(fileURLToPath(world.backendUrl), ".pulumi/stacks", project, `${name}.json`);
  const { checkpoint } = JSON.parse(readFileSync(file, "utf8"));
  // An import writes the key with a capital.
  return checkpoint.latest ?? checkpoint.Latest;
}

/** The real server, with ways to watch it from outside that are finer than those of the tests. */
export async function startServer(world: World, options: ServiceOptions = {}) {
  const config = { ...options.config, timing: { ...timing, ...options.config?.timing } };
  const service = await startService(world, { ...options, config });
  const database = new DatabaseSync(join(service.dataDir, "nodetide.sqlite"), { readOnly: true, timeout: 10_000 });
  const lanes = database.prepare("SELECT 1 FROM lanes LIMIT 1");
  /** A lane stays in the queue until its worker has nothing left to do. */
  const idle = () => until("the server to be idle", () => !lanes.get());

  async function run(method: string, path: string, body?: unknown) {
    const { id } = await service.submit(method, path, body);
    const read = async () => [await service.operation(id)].find(({ status }) => atRest.includes(status));
    return until(`operation ${id}`, read, 10);
  }

  return {
    ...service,
    idle,
    run,
    async must(method: string, path: string, body?: unknown) {
      const done = await run(method, path, body);
      if (done.status === "succeeded") return done;
      throw new Error(`${method} ${path} is ${done.status}: ${JSON.stringify(done.error ?? done.plan)}`);
    },
    /** Waits out the events that a change caused, and the work that those caused. */
    async quiet() {
      await world.eventsDelivered();
      await idle();
    },
    post: (event: unknown) => service.submit("POST", "/v1/events", event),
    /** A group whose size the benchmark moves, with a real launch event of it that the server has not yet seen. */
    async watch(name: string) {
      const { stack, autoScalingGroupName } = (await service.group(name)).status;
      const move = (size: number) => world.autoscale(autoScalingGroupName, size, { events: false });
      const size = (await world.describe(autoScalingGroupName)).autoScalingGroup.DesiredCapacity!;
      await world.eventTarget({ enabled: false });
      await world.clearEvents();
      await world.autoscale(autoScalingGroupName, size + 1);
      const event = await until("a launch event", async () =>
        (await world.events()).find((found) => found["detail-type"] === "EC2 Instance Launch Successful"),
      );
      await move(size);
      await world.eventTarget({ enabled: true });
      const holds = (wanted: number) => sizesIn(storedState(world, stack)).every((found) => found === wanted);
      const written = (wanted: number) => until(`${wanted} in the state of ${name}`, () => holds(wanted), 5);
      return { name, stack: stack as string, size, event, move, written };
    },
    async stop() {
      if (database.isOpen) database.close();
      await service.stop();
    },
  };
}
