import type { Config } from "../config/types.ts";
import { Problem } from "../errors/problem.ts";
import type { Caller } from "../policy/caller.ts";
import { actorOf } from "../policy/roles.ts";
import type { Api } from "../requests/api.ts";
import type { Collection, Store } from "../store/store.ts";
import type { SlackClient } from "./client.ts";
import type { ReplyTo } from "./reply-to.ts";
import { replayWindow } from "./signature.ts";

/** One signed request from a mapped user. */
export interface Visit {
  config: Config;
  api: Api;
  store: Store;
  slack: SlackClient;
  caller: Caller;
  /** The same for every delivery of this request. */
  key: string;
  trigger: string;
  replyTo: ReplyTo;
  now: number;
}

const seenRequests: Collection<{ at: number }> = { partition: "slack-requests" };

/** For use cases that take no idempotency key. The mark outlives the last moment at which a replay would verify. */
export function isFirstDelivery({ store, key, now }: Visit): Promise<boolean> {
  return store.transact(async (tx) => {
    if (await tx.get(seenRequests, key)) return false;
    tx.put(seenRequests, key, { at: now }, now + 3 * replayWindow);
    return true;
  });
}

export function auditRefusal(
  api: Api,
  caller: Caller,
  action: string,
  target: string,
  problem: Problem,
): Promise<void> {
  const [team, ...more] = new Set(caller.grants.map((grant) => grant.team));
  return api.audit({
    actor: actorOf(caller),
    action,
    target: target.slice(0, 200),
    ...(team !== undefined && team !== "*" && more.length === 0 && { team }),
    outcome: "refused",
    detail: problem.message.slice(0, 1000),
  });
}

/** The use cases audit their own refusals. This is for the part of a write that comes before one. */
export async function auditing<R>(
  { api, caller }: Visit,
  subject: { action: string; target: string },
  prepare: () => R | Promise<R>,
): Promise<R> {
  try {
    return await prepare();
  } catch (error) {
    if (error instanceof Problem && error.code !== "unavailable") {
      await auditRefusal(api, caller, subject.action, subject.target, error);
    }
    throw error;
  }
}
