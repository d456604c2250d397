import { type Findings, median, spread } from "../report.ts";

/** The built Lambda artefacts: each front end's cold start, and the worker's peak memory. */
export async function measureServerless(): Promise<Findings> {
  const { measureLambda } = await import("../lambda.ts");
  const samples = await measureLambda();
  const { coldStartMs, workerPeakMb, workerLimitMb } = samples;
  const ratio = workerPeakMb / workerLimitMb;
  return {
    rows: [
      ...Object.entries(coldStartMs).map(([name, ms]) => ({
        measure: `Cold start of \`${name}\` → first reply`,
        nodetide: spread(ms),
        target: "< 1 s",
        met: median(ms) < 1000,
      })),
      {
        measure: "Worker's peak memory, with its child processes",
        nodetide: `${Math.round(workerPeakMb)} MB`,
        against: `its limit: ${workerLimitMb} MB`,
        ratio,
        target: "< 0.75",
        met: ratio < 0.75,
      },
    ],
    samples,
  };
}
