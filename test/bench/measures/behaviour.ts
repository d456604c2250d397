import type { World } from "../../support/world.ts";
import { type Contender, firstShape, liveGroup, type Shape } from "../contenders/contender.ts";
import { nodetide } from "../contenders/nodetide.ts";
import { openTofu } from "../contenders/opentofu.ts";
import { plainPulumi } from "../contenders/plain-pulumi.ts";
import type { Findings } from "../report.ts";
import type { Stage } from "../stage.ts";

interface Situation {
  title: string;
  /** Where the autoscaler has put the group. No tool is told. */
  live: number;
  edit: Partial<Shape>;
  /** The size is what is asked for, so a tool that has a request for that uses it. */
  scales?: boolean;
  /** Where the autoscaler puts it while the tool's call is on its way to EKS. */
  meanwhile?: number;
  right: number;
}

/** In the order in which they are played on one group, which was created at 2. */
const situations: Situation[] = [
  { title: "At 7, the maximum is raised", live: 7, edit: { max: 20 }, right: 7 },
  { title: "The autoscaler goes 7 → 9 during such an edit", live: 7, edit: { max: 30 }, meanwhile: 9, right: 9 },
  { title: "At 3, a person asks for 8", live: 3, edit: { desired: 8 }, scales: true, right: 8 },
  { title: "At 12, the instance type changes", live: 12, edit: { instanceType: "m6i.xlarge" }, right: 12 },
  { title: "At 3, the minimum goes to 5", live: 3, edit: { min: 5, desired: 5 }, right: 5 },
];

interface Ending {
  size: number;
  error?: string;
}

/** AWS's own words, where the tool passes them on. */
function causeIn({ message }: Error): string {
  const text = message.replace(/\s+/g, " ").trim();
  return (/\w+Exception: (.+?)(?: with aws_| update failed| \*|$)/.exec(text)?.[1] ?? text).slice(0, 120);
}

async function play(world: World, contender: Contender, shape: Shape, situation: Situation): Promise<Ending> {
  const { live, scales, meanwhile } = situation;
  const { autoScalingGroupName } = await liveGroup(world, contender);
  const autoscale = (size: number) => world.autoscale(autoScalingGroupName, size, { events: false });
  await autoscale(live);
  const hold = meanwhile && (await world.hold({ action: "UpdateNodegroupConfig", params: `"${contender.group}-` }));
  const request = scales && contender.scale ? contender.scale(shape.desired) : contender.apply(shape);
  const failure = request.then(() => undefined, causeIn);
  if (hold) {
    await Promise.race([hold.reached(), failure]);
    await autoscale(meanwhile);
    await hold.release();
  }
  const error = await failure;
  const after = await liveGroup(world, contender);
  const missed = (["min", "max", "instanceType"] as const).find((field) => after[field] !== shape[field]);
  if (missed && !error) throw new Error(`${contender.title} succeeded, but left ${missed} at ${after[missed]}`);
  return { size: after.desired, error };
}

async function playAll(world: World, contender: Contender): Promise<Ending[]> {
  const endings: Ending[] = [];
  let shape = firstShape;
  for (const situation of situations) {
    const edited = { ...shape, ...situation.edit };
    const ending = await play(world, contender, edited, situation);
    endings.push(ending);
    if (!ending.error) shape = { ...edited, desired: firstShape.desired };
  }
  return endings;
}

/** The size at which each tool leaves an autoscaled group. Nothing is timed, so the tools run at once. */
export async function measureBehaviour(stage: Stage): Promise<Findings> {
  const server = await stage.serve();
  const [tofu, ...pulumis] = await Promise.all([
    openTofu(stage, "tofu-cases"),
    plainPulumi(stage, "pulumi-cases"),
    plainPulumi(stage, "refreshing-cases", { refresh: true }),
  ]);
  const onPulumi = [nodetide(server, "cases", "replace"), ...pulumis];
  const create = (contender: Contender) => contender.apply(firstShape);
  await Promise.all([create(tofu), stage.withWarmProvider(() => Promise.all(onPulumi.map(create)))]);
  const contenders = [...onPulumi, tofu];
  const endings = await Promise.all(contenders.map((contender) => playAll(stage.world, contender)));

  const show = ({ size, error }: Ending, right: number) =>
    `${size === right ? size : `**${size}**`}${error ? `, fails: ${error}` : ""}`;
  return {
    table: [
      ["Situation", "Right size", ...contenders.map(({ title }) => title)],
      ...situations.map(({ title, right }, at) => [title, `${right}`, ...endings.map((all) => show(all[at]!, right))]),
    ],
    wrong: situations.flatMap(({ title, right }, at) => {
      const { size, error } = endings[0]![at]!;
      return size === right && !error ? [] : [`${title}: nodetide ends at ${size}, not ${right}. ${error ?? ""}`];
    }),
    samples: Object.fromEntries(contenders.map(({ title }, at) => [title, endings[at]])),
  };
}
