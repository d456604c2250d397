import { z } from "zod";

export const outcomeSchema = z.strictObject({
  /** `roll` also covers instance refreshes. */
  fail: z.enum(["create", "update", "roll", "delete", "launch"]),
  /** Only for groups whose name contains this. */
  name: z.string().default(""),
  code: z.string().optional(),
  message: z.string().optional(),
  /** Default: once, except that launches fail until the outcomes are cleared. */
  times: z.int().positive().optional(),
});
type Outcome = z.output<typeof outcomeSchema>;

export interface Failure {
  code: string;
  message: string;
}

const NO_CAPACITY =
  "Could not launch On-Demand Instances. InsufficientInstanceCapacity - We currently do not have sufficient capacity in the Availability Zone you requested. Launching EC2 instance failed.";
const DEFAULTS: Record<Outcome["fail"], Failure> = {
  create: { code: "AsgInstanceLaunchFailures", message: NO_CAPACITY },
  launch: { code: "AsgInstanceLaunchFailures", message: NO_CAPACITY },
  update: { code: "Unknown", message: "The update could not be applied" },
  roll: { code: "PodEvictionFailure", message: "Reached max retries while trying to evict pods from nodes" },
  delete: { code: "Ec2SecurityGroupDeletionFailure", message: "DependencyViolation - resource has a dependent object" },
};

/** Work that AWS accepts and that then goes wrong. */
export class Outcomes {
  #planned: (Outcome & { times: number })[] = [];

  add(outcome: Outcome): void {
    this.#planned.push({ ...outcome, times: outcome.times ?? (outcome.fail === "launch" ? Infinity : 1) });
  }

  clear(): void {
    this.#planned = [];
  }

  take(kind: Outcome["fail"], name: string): Failure | undefined {
    const outcome = this.#planned.find((each) => each.fail === kind && each.times > 0 && name.includes(each.name));
    if (!outcome) return undefined;
    outcome.times -= 1;
    return { code: outcome.code ?? DEFAULTS[kind].code, message: outcome.message ?? DEFAULTS[kind].message };
  }
}
