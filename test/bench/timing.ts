import { setTimeout as sleep } from "node:timers/promises";

const patienceMs = 600_000;

export async function timed(task: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

/** Polls at a fiftieth of the time gone by: that is the most it adds, and it takes little CPU from what it waits for. */
export async function until<T>(what: string, read: () => T | Promise<T>, leastPauseMs = 1): Promise<NonNullable<T>> {
  for (const start = performance.now(); ; ) {
    const value = await read();
    if (value) return value;
    const waited = performance.now() - start;
    if (waited > patienceMs) throw new Error(`Timed out waiting for ${what}`);
    await sleep(Math.max(leastPauseMs, waited / 50));
  }
}

/** Plays one round to warm up and then `runs` that count, and gathers each figure that a round gives. */
export async function rounds<Name extends string>(
  runs: number,
  play: (round: number) => Promise<Record<Name, number>>,
): Promise<Record<Name, number[]>> {
  const samples = {} as Record<Name, number[]>;
  await play(0);
  for (let round = 1; round <= runs; round++) {
    for (const [name, value] of Object.entries(await play(round)) as [Name, number][]) {
      samples[name] = [...(samples[name] ?? []), value];
    }
  }
  return samples;
}

/** Another one goes first in each round. */
export function rotated<T>(items: T[], round: number): T[] {
  const first = round % items.length;
  return [...items.slice(first), ...items.slice(0, first)];
}
