import { EKS } from "@aws-sdk/client-eks";
import { expect, test } from "vitest";
import {
  AL2023,
  asg,
  eventually,
  FOREVER,
  managed,
  parameter,
  reaches,
  read,
  refusal,
  request,
  template,
  useInstantAws,
  world,
} from "./harness.ts";

useInstantAws();

function ended({ clusterName: name, nodegroupName }, started) {
  return eventually(async () => {
    const { update } = await world.eks.describeUpdate({ name, nodegroupName, updateId: started.update.id });
    expect(update!.status).not.toBe("InProgress");
    return update!;
  });
}

test("a group takes time to create, has a tagged Auto Scaling group, and takes it along when deleted", async () => {
  await world.timings({ createMs: FOREVER });
  const { id, asgName } = await managed({}, "CREATING");
  await world.timings({ createMs: 0 });
  await reaches(id, "ACTIVE");
  const group = await asg(asgName);
  expect(group.Instances!.map((instance) => instance.LifecycleState)).toEqual(["InService", "InService"]);
  expect(group.Tags).toContainEqual(expect.objectContaining({ Key: "eks:nodegroup-name", Value: id.nodegroupName }));

  await world.eks.deleteNodegroup(id);
  await eventually(async () => expect(await refusal(read(id))).toBe("ResourceNotFoundException"));
  expect(await asg(asgName)).toBeUndefined();
});

test.each([
  ["a reserved label", { labels: { "eks.amazonaws.com/x": "y" } }],
  ["an empty label value", { labels: { a: "" } }],
  ["a taint effect in Kubernetes' spelling", { taints: [{ key: "a", effect: "NoSchedule" }] }],
  ["only some of the sizes", { scalingConfig: { maxSize: 3 } }],
  ["an unknown subnet", { subnets: ["subnet-00000000"] }],
  ["an unknown role", { nodeRole: "arn:aws:iam::123456789012:role/nobody" }],
  ["an ARM type on an x86 AMI", { instanceTypes: ["m7g.large"] }],
  ["an unpublished release", { releaseVersion: "1.32.9-19990101" }],
])("%s is refused and nothing is made", async (_, fields) => {
  const input = request(fields);
  expect(await refusal(world.eks.createNodegroup(input))).toBe("InvalidParameterException");
  expect(await refusal(read(input))).toBe("ResourceNotFoundException");
});

test("launch templates follow EKS's rules", async () => {
  const create = async (data, fields = {}) =>
    refusal(world.eks.createNodegroup(request({ launchTemplate: { id: await template(data) }, ...fields })));
  const ImageId = await parameter(`${AL2023}/recommended/image_id`);
  expect(await create({ IamInstanceProfile: { Name: "p" } })).toBe("InvalidRequestException");
  expect(await create({ InstanceType: "m5.large" }, { instanceTypes: ["m5.large"] })).toBe("InvalidRequestException");
  expect(await create({ InstanceType: "m5.large" }, { diskSize: 40 })).toBe("InvalidParameterException");
  expect(await create({ ImageId }, { version: "1.32" })).toBe("InvalidParameterException");
  const { id } = await managed({ launchTemplate: { id: await template({ ImageId }) } });
  expect(await read(id)).toMatchObject({
    amiType: "CUSTOM",
    releaseVersion: ImageId,
    launchTemplate: { version: "1" },
  });
});

test("a repeated token gives the same group; a new token for the same name conflicts", async () => {
  const input = request({ clientRequestToken: "once" });
  const [first, second] = await Promise.all([world.eks.createNodegroup(input), world.eks.createNodegroup(input)]);
  expect(second.nodegroup!.nodegroupArn).toBe(first.nodegroup!.nodegroupArn);
  expect(await refusal(world.eks.createNodegroup({ ...input, clientRequestToken: "again" }))).toBe(
    "ResourceInUseException",
  );
});

test("creation fails for capacity, for a label that stops kubelet, and for user data that is not MIME", async () => {
  const issue = async (fields) => (await read((await managed(fields, "CREATE_FAILED")).id)).health!.issues![0].code;
  await world.outcome({ fail: "create" });
  expect(await issue({})).toBe("AsgInstanceLaunchFailures");
  expect(await issue({ labels: { "node-role.kubernetes.io/worker": "true" } })).toBe("NodeCreationFailure");
  expect(await issue({ launchTemplate: { id: await template({ UserData: btoa("#!/bin/sh") }) } })).toBe(
    "Ec2LaunchTemplateInvalidConfiguration",
  );
});

test("a bounds update keeps what the autoscaler does meanwhile, is never clamped, and excludes another", async () => {
  const { id, key } = await managed();
  const update = (scalingConfig) => world.eks.updateNodegroupConfig({ ...id, scalingConfig });
  expect(await refusal(update({ minSize: 3 }))).toBe("InvalidParameterException");
  await world.timings({ updateMs: FOREVER });
  const started = await update({ maxSize: 20 });
  expect(await refusal(update({ maxSize: 30 }))).toBe("ResourceInUseException");
  await world.autoscale(key, 7);
  await world.timings({ updateMs: 0 });
  expect((await ended(id, started)).status).toBe("Successful");
  expect((await read(id)).scalingConfig).toEqual({ minSize: 1, maxSize: 20, desiredSize: 7 });
});

test("labels and taints change by difference", async () => {
  const taint = (key, value) => ({ key, value, effect: "NO_SCHEDULE" as const });
  const { id } = await managed({ labels: { a: "1", b: "2" }, taints: [taint("x", "1"), taint("y", "1")] });
  const labels = { addOrUpdateLabels: { c: "3" }, removeLabels: ["a"] };
  const taints = { addOrUpdateTaints: [taint("x", "2")], removeTaints: [taint("y", "1")] };
  await ended(id, await world.eks.updateNodegroupConfig({ ...id, labels, taints }));
  const after = await read(id);
  expect([after.labels, after.taints]).toEqual([{ b: "2", c: "3" }, [taint("x", "2")]]);
});

test("a roll inflates size and maximum, replaces every node, steps back, and cannot be undone", async () => {
  const { id, asgName } = await managed();
  const before = await read(id);
  await world.publishRelease();
  await world.timings({ rollMs: FOREVER });
  const started = await world.eks.updateNodegroupVersion(id);
  expect((await read(id)).scalingConfig).toEqual({ minSize: 1, maxSize: 16, desiredSize: 8 });
  await world.timings({ rollMs: 0 });
  await ended(id, started);

  const releaseVersion = await parameter(`${AL2023}/recommended/release_version`);
  expect(releaseVersion).not.toBe(before.releaseVersion);
  expect(await read(id)).toMatchObject({ releaseVersion, scalingConfig: before.scalingConfig });
  const image = await parameter(`${AL2023}/recommended/image_id`);
  expect((await asg(asgName)).Instances!.map((instance) => instance.ImageId)).toEqual([image, image]);
  expect(await refusal(world.eks.updateNodegroupVersion({ ...id, releaseVersion: before.releaseVersion }))).toBe(
    "InvalidParameterException",
  );
});

test("a roll leaves the maximum inflated when the autoscaler scales up meanwhile", async () => {
  const { id, key } = await managed();
  await world.timings({ rollMs: FOREVER });
  const started = await world.eks.updateNodegroupVersion(id);
  await world.autoscale(key, 9);
  await world.timings({ rollMs: 0 });
  await ended(id, started);
  expect((await read(id)).scalingConfig).toEqual({ minSize: 1, maxSize: 16, desiredSize: 9 });
});

test("a failed roll shows only in its update, and force overrides an eviction failure", async () => {
  const { id } = await managed();
  const { releaseVersion, scalingConfig } = await read(id);
  await world.publishRelease();
  await world.outcome({ fail: "roll", times: 2 });
  expect(await ended(id, await world.eks.updateNodegroupVersion(id))).toMatchObject({
    status: "Failed",
    errors: [{ errorCode: "PodEvictionFailure" }],
  });
  expect(await read(id)).toMatchObject({ status: "ACTIVE", releaseVersion, scalingConfig, health: { issues: [] } });
  expect((await ended(id, await world.eks.updateNodegroupVersion({ ...id, force: true }))).status).toBe("Successful");
});

test("a cluster has a quota, and the node role's access entry comes with a managed group and outlives it", async () => {
  const cluster = await world.addCluster({ name: "small", nodeGroupQuota: 1 });
  const entries = async () => (await world.eks.listAccessEntries({ clusterName: "small" })).accessEntries;
  const { id } = await managed({}, "ACTIVE", cluster);
  expect(await refusal(world.eks.createNodegroup(request({}, cluster)))).toBe("ResourceLimitExceededException");
  expect(await entries()).toEqual([cluster.nodeRoleArn]);
  await world.eks.deleteNodegroup(id);
  await eventually(async () => expect(await refusal(read(id))).toBe("ResourceNotFoundException"));
  expect(await entries()).toEqual([cluster.nodeRoleArn]);
});

test("a root volume smaller than the image's is refused, at creation and in a roll", async () => {
  const disk = (VolumeSize: number) => ({ BlockDeviceMappings: [{ DeviceName: "/dev/xvda", Ebs: { VolumeSize } }] });
  const LaunchTemplateId = await template(disk(20));
  await world.ec2.createLaunchTemplateVersion({ LaunchTemplateId, LaunchTemplateData: disk(19) });
  const at = (version: string) => ({ launchTemplate: { id: LaunchTemplateId, version } });
  const { id } = await managed(at("1"));
  await expect(world.eks.createNodegroup(request(at("2")))).rejects.toThrow("smaller than snapshot");
  await expect(world.eks.updateNodegroupVersion({ ...id, ...at("2") })).rejects.toThrow("smaller than snapshot");
});

test("an assumed role sees the clusters of its own account and region", async () => {
  const cluster = await world.addCluster({ name: "far", account: "222222222222", region: "eu-west-1" });
  const { Credentials } = await world.sts.assumeRole({
    RoleArn: "arn:aws:iam::222222222222:role/any",
    RoleSessionName: "test",
  });
  const credentials = { accessKeyId: Credentials!.AccessKeyId!, secretAccessKey: Credentials!.SecretAccessKey! };
  const eks = (region) => new EKS({ ...world.clientConfig, credentials, region });
  expect((await eks("eu-west-1").listClusters({})).clusters).toEqual(["far"]);
  expect((await eks("us-east-1").listClusters({})).clusters).toEqual([]);
  expect(await refusal(eks("eu-west-1").createNodegroup(request({}, cluster)))).toBe("accepted");
  expect((await world.eks.listClusters({})).clusters).not.toContain("far");
});
