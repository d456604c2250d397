import * as fc from "fast-check";
import { type History, histories } from "./history.ts";
import { play } from "./play.ts";

export interface Report {
  /** With a failure, the number of the history that failed. */
  histories: number;
  counts: Record<string, number>;
  failure?: { history: History; message: string; invariant?: number };
}

export async function simulate(options: { histories: number; seed: number; shrink?: boolean }): Promise<Report> {
  const counts: Report["counts"] = {};
  const property = fc.asyncProperty(histories, async (history) => {
    for (const [what, times] of Object.entries(await play(history))) counts[what] = (counts[what] ?? 0) + times;
  });
  const { histories: numRuns, seed, shrink = true } = options;
  const result = await fc.check(property, { numRuns, seed, endOnFailure: !shrink });
  if (!result.failed) return { histories: result.numRuns, counts };
  const { message, invariant } = result.errorInstance as Error & { invariant?: number };
  return { histories: result.numRuns, counts, failure: { history: result.counterexample![0], message, invariant } };
}
