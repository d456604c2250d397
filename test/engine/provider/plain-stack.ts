import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { LocalWorkspace } from "@pulumi/pulumi/automation/index.js";
import type { World } from "../../support/world.ts";

/** A stack of a plain Pulumi program, with nothing of nodetide in it. */
export async function plainStack(world: World, stackName: string, program, env = {}) {
  const workDir = mkdtempSync(join(world.home, "plain-"));
  const stack = await LocalWorkspace.createStack(
    { projectName: "plain", stackName, program },
    { workDir, envVars: { ...world.env, ...env }, projectSettings: { name: "plain", runtime: "nodejs" } },
  );
  const cli = (...args) => world.pulumi([...args, "--stack", stackName], { cwd: workDir, env });
  return {
    stack,
    refresh: () => cli("refresh", "--yes", "--skip-preview"),
    destroy: () => cli("destroy", "--yes", "--skip-preview"),
    /** The resource of that name in the state, with secrets left encrypted. */
    async stored(name) {
      const { deployment } = JSON.parse(await cli("stack", "export"));
      return deployment.resources.find(({ urn }) => urn.endsWith(`::${name}`));
    },
    /** The steps of a preview that change something, in order, with what the provider said differs. */
    async planned() {
      const steps: any[] = [];
      await stack.preview({ onEvent: ({ resourcePreEvent }) => steps.push(resourcePreEvent?.metadata) });
      return steps
        .filter((step) => step && step.op !== "same")
        .map(({ op, detailedDiff }) => ({
          op,
          diff: Object.fromEntries(
            Object.entries<any>(detailedDiff ?? {}).map(([path, { diffKind }]) => [path, diffKind]),
          ),
        }));
    },
  };
}

export function nodeGroupArgs({ cluster }: World, nodeGroupName: string) {
  return {
    clusterName: cluster.name,
    nodeGroupName,
    nodeRoleArn: cluster.nodeRoleArn,
    subnetIds: cluster.subnetIds,
    instanceTypes: ["m6i.large"],
    scalingConfig: { minSize: 1, maxSize: 10, desiredSize: 2 },
  };
}
