import type { DesiredConfiguration, InstancesDistribution } from "@aws-sdk/client-auto-scaling";
import type { Region } from "../cloud.ts";
import { findTemplate, volumeFault } from "../ec2/templates.ts";
import { listOf } from "../query.ts";
import { invalid, type LaunchSource, type Settings } from "./group.ts";

export interface Launch {
  /** Holds both keys, so that spreading it over a group's settings clears the one that is not used. */
  settings: Pick<Settings, "LaunchTemplate" | "MixedInstancesPolicy">;
  source: LaunchSource;
}

export const DEFAULT_DISTRIBUTION: InstancesDistribution = {
  OnDemandAllocationStrategy: "prioritized",
  OnDemandBaseCapacity: 0,
  OnDemandPercentageAboveBaseCapacity: 100,
  SpotAllocationStrategy: "lowest-price",
};

/** Checks a launch template or mixed instances policy against EC2, and fills it in as AWS does. */
export function resolveLaunch(region: Region, input: DesiredConfiguration, now: Settings = {}): Launch {
  const mixed = input.MixedInstancesPolicy;
  const mixedNow = now.MixedInstancesPolicy;
  const wanted = mixed
    ? (mixed.LaunchTemplate?.LaunchTemplateSpecification ?? mixedNow?.LaunchTemplate?.LaunchTemplateSpecification)
    : input.LaunchTemplate;
  if (!wanted || (mixed && input.LaunchTemplate)) {
    throw invalid("Valid requests must contain either LaunchTemplate or MixedInstancesPolicy parameter.");
  }
  const { id, name, version, data } = findTemplate(
    region,
    { id: wanted.LaunchTemplateId, name: wanted.LaunchTemplateName, version: wanted.Version },
    (message) => invalid(`You must use a valid fully-formed launch template. ${message}`),
  );
  const Overrides = listOf(mixed && (mixed.LaunchTemplate?.Overrides ?? mixedNow?.LaunchTemplate?.Overrides));
  const types = Overrides.flatMap((override) => override.InstanceType ?? []);
  if (new Set(types).size < types.length) throw invalid("Cannot add same instance type override more than once.");
  if (!data.ImageId) {
    throw invalid("You must use a valid fully-formed launch template. The request must contain the parameter ImageId");
  }
  const badVolume = volumeFault(region, data.ImageId, data);
  if (badVolume) throw invalid(`You must use a valid fully-formed launch template. ${badVolume}`);
  if (mixed && data.InstanceMarketOptions) {
    throw invalid(
      "Incompatible launch template: you cannot request Spot Instances in it with a mixed instances policy.",
    );
  }
  const specification = { LaunchTemplateId: id, LaunchTemplateName: name, Version: wanted.Version || "$Default" };
  const distribution = { ...DEFAULT_DISTRIBUTION, ...mixedNow?.InstancesDistribution, ...mixed?.InstancesDistribution };
  const pooled = distribution.SpotAllocationStrategy === "lowest-price";
  return {
    settings: {
      LaunchTemplate: mixed ? undefined : specification,
      MixedInstancesPolicy: mixed && {
        LaunchTemplate: { LaunchTemplateSpecification: specification, Overrides },
        InstancesDistribution: {
          ...distribution,
          SpotInstancePools: pooled ? (distribution.SpotInstancePools ?? 2) : undefined,
          SpotMaxPrice: distribution.SpotMaxPrice || undefined,
        },
      },
    },
    source: {
      template: { ...specification, Version: version },
      data,
      instanceType: types[0] ?? data.InstanceType ?? "m1.small",
    },
  };
}
