import * as fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Moment, type Rig, startRig, type Work } from "./rig.ts";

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

    const nthWrite = (nth: number): Moment => (target === "aws" ? { aws: nth } : { store: nth });
    const crash = async (work: Work, moment?: Moment) => {
      await rig.prepare(work);
      const write = await rig.crash(work, moment).catch((error) => {
        console.log(
          `Failed at ${JSON.stringify(moment)} of the ${work}`,
          rig.log.filter(({ level }) => level !== "DEBUG").slice(-12),
        );
        throw error;
      });
      if (exhaustive && write) console.log(`${kind} ${work}: killed after ${JSON.stringify(moment)} (${write})`);
      return write;
    };

    test.runIf(!exhaustive).each(["create", "roll", "replacement", "delete"] as const)(
      "leaves a %s that its successor finishes",
      async (work) => {
        const [nth] = await fc.sample(fc.noBias(fc.integer({ min: 1, max: fewest[work] })), {
          seed: seed + work.length,
          numRuns: 1,
        });
        expect(await crash(work, nthWrite(nth))).toBeDefined();
      },
    );

    async function afterEachStoreWrite(works: Work[]) {
      for (let nth = 1, left = works; left.length > 0; nth++) {
        for (const work of left) {
          if (await crash(work, { store: nth })) continue;
          expect(nth).toBeGreaterThan(fewest[work]);
          left = left.filter((other) => other !== work);
        }
      }
    }

    /** The engine writes in parallel and in no fixed order, so the writes are taken from an undisturbed run. */
    async function afterEachAwsWrite(works: Work[]) {
      const moments: Moment[][] = [];
      // A group that an earlier crash left may need a write that later runs do not, so start afresh.
      await rig.prepare("create");
      for (const work of works) {
        await crash(work);
        const sent = (await rig.world.writes()).map(({ action }) => action);
        // A repeated access entry is refused by AWS, so it is no write.
        const actions = sent.filter((action, at) => action !== "CreateAccessEntry" || sent.indexOf(action) === at);
        console.log(`${kind} ${work}: ${actions.join(", ")}`);
        expect(actions.length).toBeGreaterThanOrEqual(fewest[work]);
        moments.push(
          actions.map((action, at) => ({ action, aws: actions.slice(0, at + 1).filter((it) => it === action).length })),
        );
      }
      while (moments.some((left) => left.length > 0)) {
        for (const [index, work] of works.entries()) {
          const moment = moments[index].shift();
          if (moment) expect(await crash(work, moment)).toBeDefined();
        }
      }
    }

    // A create and a delete take turns, since each leaves what the other needs.
    test.runIf(exhaustive).each([[["create", "delete"]], [["roll"]], [["replacement"]]] as [Work[]][])(
      "leaves a %s that its successor finishes, whichever write it is",
      target === "aws" ? afterEachAwsWrite : afterEachStoreWrite,
      hours,
    );
  });
}
