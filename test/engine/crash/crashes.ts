import * as fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Rig, startRig, type Work } from "./rig.ts";

/** `npm run test:crash` kills after every write. Other runs take a seeded sample. */
const exhaustive = (import.meta as any).env.MODE === "exhaustive";
const seed = Number(process.env.CRASH_SEED ?? 1);
const hours = 4 * 3_600_000;

/** `fewest` is how many writes each piece of work makes at the least. */
export function describeCrashes(kind: string, target: "aws" | "store", fewest: Record<Work, number>) {
  describe(`a worker that is killed after a write to ${target === "aws" ? "AWS" : "the store"} for a ${kind} group`, () => {
    let rig: Rig;
    beforeAll(async () => {
      // At a write to AWS the provider dies too, so it is a process of the worker's. At one to the store none runs.
      rig = await startRig(kind, target === "aws" ? "cold" : "warm");
    });
    afterAll(() => rig?.stop());

    const crash = async (work: Work, nth: number) => {
      await rig.prepare(work);
      const write = await rig.crash(work, target === "aws" ? { aws: nth } : { store: nth }).catch((error) => {
        console.log(
          `Failed at write ${nth} of the ${work}`,
          rig.log.filter(({ level }) => level !== "DEBUG").slice(-12),
        );
        throw error;
      });
      if (exhaustive && write) console.log(`${kind} ${work}: killed after ${target} write ${nth} (${write})`);
      return write;
    };

    test.runIf(!exhaustive).each(["create", "roll", "replacement", "delete"] as const)(
      "leaves a %s that its successor finishes",
      async (work) => {
        const [nth] = await fc.sample(fc.noBias(fc.integer({ min: 1, max: fewest[work] })), {
          seed: seed + work.length,
          numRuns: 1,
        });
        expect(await crash(work, nth)).toBeDefined();
      },
    );

    // A create and a delete take turns, since each leaves what the other needs.
    test.runIf(exhaustive).each([[["create", "delete"]], [["roll"]], [["replacement"]]] as [Work[]][])(
      "leaves a %s that its successor finishes, whichever write it is",
      async (works) => {
        for (let nth = 1, left = works; left.length > 0; nth++) {
          for (const work of left) {
            if (await crash(work, nth)) continue;
            expect(nth).toBeGreaterThan(fewest[work]);
            left = left.filter((other) => other !== work);
          }
        }
      },
      hours,
    );
  });
}
