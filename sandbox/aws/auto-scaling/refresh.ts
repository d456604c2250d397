import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type * as sdk from "@aws-sdk/client-auto-scaling";
import { AwsError } from "../aws-error.ts";
import type { Handler } from "../cloud.ts";
import { findGroup, type Group, invalid } from "./group.ts";
import { type Launch, resolveLaunch } from "./launch-source.ts";

export function activeRefresh(group: Group): sdk.InstanceRefresh | undefined {
  return group.refreshes.find(({ Status = "" }) => ["Pending", "InProgress", "Cancelling"].includes(Status));
}

function announce(group: Group, { InstanceRefreshId }: sdk.InstanceRefresh, what: string): void {
  const detail = { InstanceRefreshId, AutoScalingGroupName: group.name };
  const type = `EC2 Auto Scaling Instance Refresh ${what}`;
  group.region.cloud.events.emit(group.region, "autoscaling", type, [group.arn], detail);
}

function finish(group: Group, refresh: sdk.InstanceRefresh, Status: sdk.InstanceRefreshStatus, reason?: string): void {
  group.refreshSource = undefined;
  Object.assign(refresh, { Status, StatusReason: reason, EndTime: new Date() });
  announce(group, refresh, Status === "Successful" ? "Succeeded" : Status);
}

async function run(group: Group, refresh: sdk.InstanceRefresh, launch: Launch): Promise<void> {
  const { clock, outcomes } = group.region.cloud;
  const failure = outcomes.take("roll", group.name);
  const types = launch.settings.MixedInstancesPolicy?.LaunchTemplate?.Overrides?.map((each) => each.InstanceType);
  const matching = (instance: sdk.Instance): boolean =>
    isDeepStrictEqual(instance.LaunchTemplate, launch.source.template) &&
    (types?.length ? types : [launch.source.instanceType]).includes(instance.InstanceType);
  const outdated = group.instances.filter((instance) => !(refresh.Preferences?.SkipMatching && matching(instance)));

  group.refreshSource = launch.source;
  Object.assign(refresh, { Status: "InProgress", PercentageComplete: 0, InstancesToUpdate: outdated.length });
  announce(group, refresh, "Started");
  await clock.wait("refreshMs");
  if (refresh.Status !== "InProgress" || !group.region.groups.has(group.name)) return;
  if (!failure) group.replace(outdated, "an instance refresh replaced the instance");
  const problem = failure ?? group.launchFailure;
  if (problem) {
    finish(group, refresh, "Failed", `${problem.code}: ${problem.message}`);
    return;
  }
  // The desired configuration becomes the group's only when the refresh succeeds.
  if (refresh.DesiredConfiguration) {
    group.settings = { ...group.settings, ...launch.settings };
    group.source = launch.source;
  }
  Object.assign(refresh, { PercentageComplete: 100, InstancesToUpdate: 0 });
  finish(group, refresh, "Successful");
}

export const refreshHandlers: Record<string, Handler> = {
  StartInstanceRefresh(region, input: sdk.StartInstanceRefreshType) {
    const group = findGroup(region, input.AutoScalingGroupName);
    const { MinHealthyPercentage: low = 90, MaxHealthyPercentage: high = 100 } = input.Preferences ?? {};
    if (!(low >= 0 && low <= 100 && high >= 100 && high <= 200 && high - low <= 100)) {
      throw invalid("MinHealthyPercentage must be 0-100 and MaxHealthyPercentage 100-200, at most 100 apart");
    }
    if (input.Preferences?.AutoRollback && !input.DesiredConfiguration) {
      throw invalid("AutoRollback needs a desired configuration");
    }
    const launch = resolveLaunch(region, input.DesiredConfiguration ?? group.settings, group.settings);
    if (activeRefresh(group)) {
      throw new AwsError("InstanceRefreshInProgress", "An Instance Refresh is already in progress for this group.");
    }
    const refresh: sdk.InstanceRefresh = {
      InstanceRefreshId: randomUUID(),
      AutoScalingGroupName: group.name,
      Status: "Pending",
      StartTime: new Date(),
      Preferences: { MinHealthyPercentage: low, SkipMatching: false, AutoRollback: false, ...input.Preferences },
      DesiredConfiguration: input.DesiredConfiguration && launch.settings,
    };
    group.refreshes.unshift(refresh);
    void run(group, refresh, launch);
    return { InstanceRefreshId: refresh.InstanceRefreshId };
  },

  CancelInstanceRefresh(region, input: sdk.CancelInstanceRefreshType) {
    const group = findGroup(region, input.AutoScalingGroupName);
    const refresh = activeRefresh(group);
    if (!refresh)
      throw new AwsError("ActiveInstanceRefreshNotFound", "No in progress or pending Instance Refresh found.");
    if (refresh.Status !== "Cancelling") {
      refresh.Status = "Cancelling";
      void region.cloud.clock.wait("updateMs").then(() => finish(group, refresh, "Cancelled", "Cancelled by the user"));
    }
    return { InstanceRefreshId: refresh.InstanceRefreshId };
  },
};
