import { SecurityGroup } from "@pulumi/aws/ec2/securityGroup.js";
import { NodeGroup, type NodeGroupArgs } from "../../../stacks/index.ts";

/** A user's program. The values come from a resource of the same run, so they are unknown until that exists. */
export function componentProgram({ vpcId, groups }: { vpcId: string; groups: Record<string, Partial<NodeGroupArgs>> }) {
  return async () => {
    const { id } = new SecurityGroup("source", { vpcId });
    const made = Object.entries(groups).map(([name, args]) => {
      const group = new NodeGroup(name, {
        clusterName: "demo",
        amiFamily: "AL2",
        instanceTypes: ["m6i.large"],
        size: { min: 1, max: 10, initial: 2 },
        labels: { source: id },
        taints: [{ key: "source", value: id, effect: "NoSchedule" }],
        kubeletExtraArgs: id.apply((value) => `--cluster-domain=${value}`),
        bootstrapExtraArgs: id.apply((value) => `--aws-api-retry-attempts ${value.length}`),
        associatePublicIpAddress: id.apply((value) => value.startsWith("sg-")),
        ...args,
      });
      return [name, group.nodeGroupName];
    });
    return { source: id, ...Object.fromEntries(made) };
  };
}
