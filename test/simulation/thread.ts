import { parentPort, workerData } from "node:worker_threads";
import { mutate } from "./mutations.ts";

export interface Job {
  histories: number;
  seed: number;
  mutation?: string;
}

const { mutation, ...job } = workerData as Job;
if (mutation) mutate(mutation);
// Loaded only now, so that it gets the mutated product.
const { simulate } = await import("./simulate.ts");
parentPort?.postMessage(await simulate({ ...job, shrink: !mutation }));
