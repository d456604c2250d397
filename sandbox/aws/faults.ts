import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { AwsError } from "./aws-error.ts";
import { type Call, isWrite } from "./call.ts";

export const faultSchema = z
  .strictObject({
    service: z.string().optional(),
    action: z.string().optional(),
    /** A substring of the request's fields as JSON. */
    params: z.string().optional(),
    /** Only calls that change something. */
    writes: z.boolean().default(false),
    /** Matching calls to let through first. */
    skip: z.int().nonnegative().default(0),
    times: z.int().positive().default(1),
    /** `after` strikes once the call has taken effect, as when a reply is lost. */
    when: z.enum(["before", "after"]).default("before"),
    error: z.string().optional(),
    status: z.int().min(400).max(599).default(400),
    message: z.string().default("Injected by the sandbox"),
    delayMs: z.int().nonnegative().max(3_600_000).optional(),
    hold: z.boolean().default(false),
  })
  .refine((fault) => fault.error || fault.delayMs !== undefined || fault.hold, "give error, delayMs or hold");
type Rule = z.output<typeof faultSchema>;

interface Fault extends Rule {
  reached: PromiseWithResolvers<Call | undefined>;
  released: PromiseWithResolvers<{ drop: boolean }>;
}

export class Faults {
  readonly #faults = new Map<string, Fault>();
  #lastId = 0;

  add(rule: Rule): string {
    const id = String(++this.#lastId);
    this.#faults.set(id, { ...rule, reached: Promise.withResolvers(), released: Promise.withResolvers() });
    return id;
  }

  /** Resolves with the first call that the fault struck, or with nothing if it was removed first. */
  async reached(id: string): Promise<Call | undefined> {
    return this.#faults.get(id)?.reached.promise;
  }

  /** Held calls go on; with `drop` they fail instead, as if they had never arrived. */
  remove(id: string, drop = false): void {
    this.#faults.get(id)?.released.resolve({ drop });
    this.#faults.get(id)?.reached.resolve(undefined);
    this.#faults.delete(id);
  }

  clear(): void {
    for (const id of [...this.#faults.keys()]) this.remove(id);
  }

  async strike(call: Call, when: Rule["when"]): Promise<void> {
    for (const fault of [...this.#faults.values()]) {
      if (fault.when !== when || fault.times === 0 || !matches(fault, call)) continue;
      if (fault.skip > 0) {
        fault.skip -= 1;
        continue;
      }
      fault.times -= 1;
      fault.reached.resolve(call);
      if (fault.delayMs) await sleep(fault.delayMs);
      if (fault.hold && (await fault.released.promise).drop) throw new AwsError("RequestDropped", fault.message);
      if (fault.error) throw new AwsError(fault.error, fault.message, fault.status);
    }
  }
}

function matches(rule: Rule, call: Call): boolean {
  return (
    (rule.service ?? call.service) === call.service &&
    (rule.action ?? call.action) === call.action &&
    (!rule.writes || isWrite(call.action)) &&
    (rule.params === undefined || JSON.stringify(call.params).includes(rule.params))
  );
}
