import { startPacer } from "./pacer.ts";
import { succeeded } from "./protocol.ts";
import { type Call, startUpstream, type Upstream } from "./upstream.ts";
import { type Bag, pack } from "./values.ts";

export interface Pool {
  /** A configured provider, kept for the caller until `released` aborts. Its calls in flight end then too. */
  acquire(environment: Record<string, string>, settings: Bag, released: AbortSignal): Promise<Call>;
  stop(): Promise<void>;
}

interface Entry {
  users: number;
  ready: Promise<Upstream>;
}

// Each idle provider holds a few hundred megabytes.
const IDLE_LIMIT = 4;

/** Whether every request would go through the pacer, which stands in front of one plain HTTP endpoint. */
function canPace(environment: Record<string, string>, { endpoints }: Bag): boolean {
  const overridden = Object.keys(environment).some((name) => name.startsWith("AWS_ENDPOINT_URL_"));
  const listed = Array.isArray(endpoints) && endpoints.length > 0;
  return !overridden && !listed && Boolean(environment.AWS_ENDPOINT_URL?.startsWith("http:"));
}

/**
 * Upstream providers, shared by the runs that have the same settings and AWS environment. With `hurry` they poll
 * AWS as they always do, but without their fixed pauses.
 */
export function createPool(binary: string, { hurry }: { hurry: boolean }): Pool {
  const entries = new Map<string, Entry>();

  async function configure(environment: Record<string, string>, settings: Bag): Promise<Upstream> {
    const pacer = hurry && canPace(environment, settings) ? await startPacer(environment) : undefined;
    const starting = startUpstream(binary, pacer?.environment ?? environment);
    void starting.then(({ ended }) => ended).then(pacer?.stop, () => pacer?.stop());
    const upstream = await starting;
    try {
      succeeded(await upstream.call("Configure", { terraformVersion: "1.0.0", config: pack(settings) }));
      return upstream;
    } catch (error) {
      await upstream.stop();
      throw error;
    }
  }

  async function evict([key, entry]: [string, Entry]): Promise<void> {
    if (entries.get(key) === entry) entries.delete(key);
    await (await entry.ready.catch(() => undefined))?.stop();
  }

  function add(key: string, ready: Promise<Upstream>): Entry {
    const entry = { users: 0, ready };
    const forget = (): Promise<void> => evict([key, entry]);
    void ready.then(({ ended }) => ended).then(forget, forget);
    return entry;
  }

  return {
    async acquire(environment, settings, released) {
      released.throwIfAborted();
      const key = JSON.stringify([environment, settings]);
      const entry = entries.get(key) ?? add(key, configure(environment, settings));
      // Set anew, so that the map is in order of last use.
      entries.delete(key);
      entries.set(key, entry);
      entry.users++;
      released.addEventListener("abort", () => {
        entry.users--;
        const idle = [...entries].filter(([, { users }]) => users === 0);
        for (const oldest of idle.slice(0, -IDLE_LIMIT)) void evict(oldest);
      });
      const upstream = await entry.ready;
      return (method, request) => upstream.call(method, request, released);
    },
    async stop() {
      await Promise.all([...entries].map(evict));
    },
  };
}
