import { deliver } from "../notices/outbox.ts";
import type { Turn, Work } from "../queue/queue.ts";
import { workOnBatch } from "./batch.ts";
import { operations, outboxLane } from "./collections.ts";
import { dryRun } from "./forecast.ts";
import { workOnGroup } from "./group-lane.ts";
import { type Session, withLease } from "./lease.ts";
import { hasEnded } from "./lifecycle.ts";
import type { GroupOperation } from "./records.ts";
import type { WorkerServices } from "./services.ts";

async function workOn(session: Session): Promise<Turn> {
  const { lane, store } = session;
  if (lane === outboxLane) return deliver(session);
  if (!lane.startsWith("op:")) return workOnGroup(session);
  const operation = await store.get(operations, lane.slice("op:".length));
  if (!operation || hasEnded(operation.status)) return { next: "idle" };
  return operation.name === undefined
    ? workOnBatch(session, operation.id)
    : dryRun(session, operation as GroupOperation);
}

export function createWorker(services: WorkerServices): Work {
  return (lane, signal) => withLease(services, lane, signal, workOn);
}
