import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { homePaths } from "../../sandbox/environment.ts";
import { installStandIn } from "../../sandbox/provider/install.ts";
import type { ServiceOptions } from "../support/service.ts";
import { startWorld } from "../support/world.ts";
import { firstShape, specOf } from "./contenders/contender.ts";
import { type Server, startServer } from "./server.ts";

export type Stage = Awaited<ReturnType<typeof openStage>>;

/** The one sandbox of a run, and all that runs on it. */
export async function openStage() {
  const world = await startWorld({ provider: "cold", timings: { createMs: 0, updateMs: 0, deleteMs: 0 } });
  const closing = new AbortController();
  const servers = new Set<Server>();
  const created = new Set<string>();

  async function stopServers() {
    await Promise.all([...servers].map((server) => server.stop()));
    servers.clear();
  }

  /** For set-up only: it saves a provider start in each run. Nothing may be measured inside it. */
  async function withWarmProvider<T>(task: () => Promise<T>): Promise<T> {
    const binDir = homePaths(world.home).bin;
    const warm = await installStandIn({ binDir, warm: true });
    try {
      return await task();
    } finally {
      await warm.stop();
      await installStandIn({ binDir });
    }
  }

  return {
    world,
    stopServers,
    withWarmProvider,

    /** A new server process. Those without a `name` find the groups of the ones before. */
    async serve(options?: ServiceOptions) {
      const server = await startServer(world, options);
      servers.add(server);
      return server;
    },

    /** Creates those of the groups that no earlier measure has, and gives each its first drift check. */
    async ensureGroups(server: Server, names: string[]) {
      const missing = names.filter((name) => !created.has(name));
      const create = async (name: string) => {
        await server.must("PUT", name, specOf(firstShape));
        created.add(name);
        await server.call("GET", `${name}?refresh=true`);
      };
      if (missing.length > 0) await withWarmProvider(() => Promise.all(missing.map(create)));
      await server.quiet();
    },

    /** Runs a program in the sandbox's environment, and gives its standard output. */
    async exec(command: string, args: string[], options: { cwd?: string; env?: Record<string, string> } = {}) {
      const env = { ...world.env, ...options.env };
      const settings = { cwd: options.cwd ?? world.home, env, signal: closing.signal, maxBuffer: 2 ** 26 };
      return (await promisify(execFile)(command, args, settings)).stdout;
    },

    async close() {
      closing.abort();
      await stopServers();
      await world.stop();
    },
  };
}
