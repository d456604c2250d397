import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { paginateDescribeAutoScalingGroups } from "@aws-sdk/client-auto-scaling";
import { EKS } from "@aws-sdk/client-eks";
import { S3 } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { startWorld, type World } from "../../support/world.ts";

const FOREVER = 3_600_000;
const AL2023 = "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/standard";
let world: World;
let serial = 0;

beforeAll(async () => {
  world = await startWorld({ provider: false });
});
afterAll(() => world?.stop());
beforeEach(async () => {
  await world.reset();
  await world.timings({ createMs: 0, updateMs: 0, deleteMs: 0, rollMs: 0, refreshMs: 0 });
});

const eventually = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 20_000, interval: 10 });
const refusal = (call: Promise<unknown>) =>
  call.then(
    () => "accepted",
    (error) => error.name,
  );
const parameter = async (Name: string) => (await world.ssm.getParameter({ Name })).Parameter!.Value!;
const read = async (id) => (await world.eks.describeNodegroup(id)).nodegroup!;
const reaches = (id, status) => eventually(async () => expect((await read(id)).status).toBe(status));
const asg = async (name: string) =>
  (await world.autoscaling.describeAutoScalingGroups({ AutoScalingGroupNames: [name] })).AutoScalingGroups![0];

function request(fields = {}, cluster = world.cluster) {
  return {
    clusterName: cluster.name,
    nodegroupName: `group-${++serial}`,
    subnets: cluster.subnetIds,
    nodeRole: cluster.nodeRoleArn,
    scalingConfig: { minSize: 1, maxSize: 10, desiredSize: 2 },
    ...fields,
  };
}

async function managed(fields = {}, status = "ACTIVE", cluster = world.cluster) {
  const input = request(fields, cluster);
  const id = { clusterName: input.clusterName, nodegroupName: input.nodegroupName };
  await world.eks.createNodegroup(input);
  await reaches(id, status);
  return {
    id,
    key: `${id.clusterName}/${id.nodegroupName}`,
    asgName: (await read(id)).resources!.autoScalingGroups![0].name!,
  };
}

function ended({ clusterName: name, nodegroupName }, started) {
  return eventually(async () => {
    const { update } = await world.eks.describeUpdate({ name, nodegroupName, updateId: started.update.id });
    expect(update!.status).not.toBe("InProgress");
    return update!;
  });
}

async function template(LaunchTemplateData) {
  const { LaunchTemplate } = await world.ec2.createLaunchTemplate({
    LaunchTemplateName: `template-${++serial}`,
    LaunchTemplateData,
  });
  return LaunchTemplate!.LaunchTemplateId!;
}

const mixed = (LaunchTemplateId, Version) => ({
  LaunchTemplate: {
    LaunchTemplateSpecification: { LaunchTemplateId, Version },
    Overrides: [{ InstanceType: "m6i.large" }, { InstanceType: "m5.large" }],
  },
});

async function selfManaged() {
  const templateId = await template({
    ImageId: await parameter(`${AL2023}/recommended/image_id`),
    TagSpecifications: [{ ResourceType: "instance", Tags: [{ Key: "from", Value: "template" }] }],
  });
  const AutoScalingGroupName = `self-${++serial}`;
  await world.autoscaling.createAutoScalingGroup({
    AutoScalingGroupName,
    MinSize: 1,
    MaxSize: 10,
    DesiredCapacity: 2,
    VPCZoneIdentifier: world.cluster.subnetIds.join(","),
    MixedInstancesPolicy: mixed(templateId, "1"),
    Tags: [{ Key: "team", Value: "r&d <1>", PropagateAtLaunch: true }],
  });
  return { name: AutoScalingGroupName, id: { AutoScalingGroupName }, templateId };
}

describe("managed node groups", () => {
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

  test("a cluster has a quota, and the node role's access entry comes and goes with its managed groups", async () => {
    const cluster = await world.addCluster({ name: "small", nodeGroupQuota: 1 });
    const entries = async () => (await world.eks.listAccessEntries({ clusterName: "small" })).accessEntries;
    const { id } = await managed({}, "ACTIVE", cluster);
    expect(await refusal(world.eks.createNodegroup(request({}, cluster)))).toBe("ResourceLimitExceededException");
    expect(await entries()).toEqual([cluster.nodeRoleArn]);
    await world.eks.deleteNodegroup(id);
    await eventually(async () => expect(await entries()).toEqual([]));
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
});

describe("Auto Scaling and EC2", () => {
  test("new bounds pull the desired size in, but a desired size outside them is refused", async () => {
    const { id, name } = await selfManaged();
    await world.autoscaling.updateAutoScalingGroup({ ...id, MinSize: 5 });
    expect(await asg(name)).toMatchObject({ DesiredCapacity: 5, Instances: { length: 5 } });
    expect(await refusal(world.autoscaling.setDesiredCapacity({ ...id, DesiredCapacity: 11 }))).toBe("ValidationError");
  });

  test("instances carry the template's and the group's tags", async () => {
    const { name } = await selfManaged();
    const { Reservations } = await world.ec2.describeInstances({
      Filters: [{ Name: "tag:aws:autoscaling:groupName", Values: [name] }],
    });
    expect(Reservations).toHaveLength(2);
    expect(Reservations![0].Instances![0].Tags).toEqual(
      expect.arrayContaining([
        { Key: "from", Value: "template" },
        { Key: "team", Value: "r&d <1>" },
      ]),
    );
  });

  test("a refresh makes its desired configuration the group's only if it succeeds", async () => {
    const { id, name, templateId } = await selfManaged();
    await world.ec2.createLaunchTemplateVersion({
      LaunchTemplateId: templateId,
      SourceVersion: "1",
      LaunchTemplateData: { UserData: btoa("new") },
    });
    const start = () =>
      world.autoscaling.startInstanceRefresh({
        ...id,
        DesiredConfiguration: { MixedInstancesPolicy: mixed(templateId, "2") },
      });
    const ends = (status) =>
      eventually(async () =>
        expect((await world.autoscaling.describeInstanceRefreshes(id)).InstanceRefreshes![0].Status).toBe(status),
      );
    const versions = async () => {
      const { MixedInstancesPolicy, Instances } = await asg(name);
      return [
        MixedInstancesPolicy!.LaunchTemplate!.LaunchTemplateSpecification!.Version,
        ...Instances!.map((instance) => instance.LaunchTemplate!.Version),
      ];
    };

    await world.timings({ refreshMs: FOREVER });
    await start();
    expect(await refusal(start())).toBe("InstanceRefreshInProgressFault");
    await world.autoscaling.cancelInstanceRefresh(id);
    await ends("Cancelled");
    await world.timings({ refreshMs: 0 });
    await world.outcome({ fail: "roll" });
    await start();
    await ends("Failed");
    expect(await versions()).toEqual(["1", "1", "1"]);
    await start();
    await ends("Successful");
    expect(await versions()).toEqual(["2", "2", "2"]);
  });

  test("failed launches leave the group short and show as activities until capacity is back", async () => {
    const { id, name } = await selfManaged();
    await world.outcome({ fail: "launch", name });
    await world.autoscale(name, 4);
    expect(await asg(name)).toMatchObject({ DesiredCapacity: 4, Instances: { length: 2 } });
    expect((await world.autoscaling.describeScalingActivities(id)).Activities![0].StatusCode).toBe("Failed");
    await world.clearOutcomes();
    expect((await asg(name)).Instances).toHaveLength(4);
  });

  test("a thousand groups are read in pages, by tag and without instances", async () => {
    await world.addCluster({ name: "large" });
    const seeded = await world.seedGroups({ cluster: "large", count: 1000 });
    const input = { Filters: [{ Name: "tag:eks:cluster-name", Values: ["large"] }], IncludeInstances: false };
    const pages = await Array.fromAsync(
      paginateDescribeAutoScalingGroups({ client: world.autoscaling, pageSize: 100 }, input),
    );
    const groups = pages.flatMap((page) => page.AutoScalingGroups!);
    expect(pages).toHaveLength(10);
    expect(groups.map((group) => group.AutoScalingGroupName)).toEqual(
      seeded.map((group) => group.autoScalingGroupName),
    );
    expect(groups[0].Instances).toBeUndefined();
  });

  test("a launch template keeps its own tags apart from its data, and refuses more than 16 KB of user data", async () => {
    const LaunchTemplateData = {
      NetworkInterfaces: [{ DeviceIndex: 0, Groups: ["sg-1"] }],
      SecurityGroupIds: ["sg-2"],
    };
    const name = { LaunchTemplateName: "tagged" };
    const TagSpecifications = [{ ResourceType: "launch-template" as const, Tags: [{ Key: "a", Value: "1" }] }];
    const { LaunchTemplate } = await world.ec2.createLaunchTemplate({ ...name, LaunchTemplateData, TagSpecifications });
    await world.ec2.createTags({ Resources: [LaunchTemplate!.LaunchTemplateId!], Tags: [{ Key: "a", Value: "2" }] });
    expect(
      (await world.ec2.describeLaunchTemplates({ LaunchTemplateNames: ["tagged"] })).LaunchTemplates![0].Tags,
    ).toEqual([{ Key: "a", Value: "2" }]);
    expect(
      (await world.ec2.describeLaunchTemplateVersions(name)).LaunchTemplateVersions![0].LaunchTemplateData,
    ).toEqual(LaunchTemplateData);
    expect(await refusal(template({ UserData: btoa("x".repeat(16_385)) }))).toBe("InvalidUserData.Malformed");
  });

  test.each([
    ["/aws/service/eks/optimized-ami/1.32/amazon-linux-2-arm64/recommended", "arm64"],
    [`${AL2023}/amazon-eks-node-al2023-x86_64-standard-1.32-v20251007`, "x86_64"],
    ["/aws/service/bottlerocket/aws-k8s-1.32-nvidia/arm64/latest", "arm64"],
    ["/aws/service/ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.32", "x86_64"],
  ])("%s names an image that EC2 knows", async (path, architecture) => {
    const { Images } = await world.ec2.describeImages({ ImageIds: [await parameter(`${path}/image_id`)] });
    expect(Images![0].Architecture).toBe(architecture);
  });

  test("AL2 ends with Kubernetes 1.32", async () => {
    expect(await refusal(parameter("/aws/service/eks/optimized-ami/1.33/amazon-linux-2/recommended/image_id"))).toBe(
      "ParameterNotFound",
    );
  });
});

describe("controls", () => {
  test("the log holds what was received, and neither the autoscaler's calls nor the front's own", async () => {
    const input = request();
    await world.eks.createNodegroup(input);
    await world.autoscale(`demo/${input.nodegroupName}`, 3);
    const s3 = new S3({
      ...world.clientConfig,
      forcePathStyle: true,
      credentials: { accessKeyId: "product", secretAccessKey: "x" },
    });
    await s3.createBucket({ Bucket: "logged" });
    await s3.putObject({ Bucket: "logged", Key: "a b/c", Body: "text" });
    expect(await (await s3.getObject({ Bucket: "logged", Key: "a b/c" })).Body!.transformToString()).toBe("text");

    expect(await world.requests()).toMatchObject([
      { service: "eks", action: "CreateNodegroup", params: input },
      { service: "s3", action: "CreateBucket" },
      { service: "s3", action: "PutObject", params: { Bucket: "logged", Key: "a b/c" } },
      { service: "s3", action: "GetObject" },
    ]);
    expect((await world.writes()).map(({ action }) => action)).toEqual(["CreateBucket", "PutObject"]);
  });

  test("a fault reaches the SDK under its name in every protocol, as often as asked", async () => {
    const calls = {
      eks: () => world.eks.listClusters({}),
      autoscaling: () => world.autoscaling.describeTags({}),
      ec2: () => world.ec2.describeVpcs({}),
      ssm: () => parameter(`${AL2023}/recommended/image_id`),
    };
    for (const [service, call] of Object.entries(calls)) {
      await world.fault({ service, error: "Injected", status: 503 });
      expect([await refusal(call()), await refusal(call())]).toEqual(["Injected", "accepted"]);
    }
  });

  test.each([
    ["before", 2],
    ["after", 5],
  ] as const)("a request held %s it is applied waits for its release", async (when, sizeWhileHeld) => {
    const { id, name } = await selfManaged();
    const hold = await world.hold({ action: "SetDesiredCapacity", params: name, when });
    let answered = false;
    const call = world.autoscaling.setDesiredCapacity({ ...id, DesiredCapacity: 5 }).then(() => {
      answered = true;
    });
    expect((await hold.reached()).params).toEqual({ ...id, DesiredCapacity: 5 });
    expect([(await asg(name)).DesiredCapacity, answered]).toEqual([sizeWhileHeld, false]);
    await hold.release();
    await call;
    expect((await asg(name)).DesiredCapacity).toBe(5);
  });

  test("the autoscaler's moves arrive at the target as EventBridge events, unless they are to be lost", async () => {
    const { key, asgName } = await managed();
    const received: any[] = [];
    const server = createServer(async (incoming, response) => {
      received.push({ token: incoming.headers.authorization, ...((await json(incoming)) as object) });
      response.end();
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    await world.eventTarget({ url: `http://127.0.0.1:${(server.address() as any).port}/`, token: "secret" });
    await world.autoscale(key, 3);
    await world.autoscale(key, 2);
    await world.autoscale(key, 6, { events: false });
    await world.eventsDelivered();
    server.close();

    expect(received).toMatchObject([
      {
        token: "Bearer secret",
        source: "aws.autoscaling",
        "detail-type": "EC2 Instance Launch Successful",
        detail: { AutoScalingGroupName: asgName },
      },
      {
        detail: {
          eventName: "SetDesiredCapacity",
          requestParameters: { autoScalingGroupName: asgName, desiredCapacity: 3 },
        },
      },
      { "detail-type": "EC2 Instance Terminate Successful" },
      { detail: { eventName: "TerminateInstanceInAutoScalingGroup" } },
    ]);
  });

  test("the autoscaler finds the newest group with nodetide's tag and stays inside its bounds", async () => {
    const tags = { "nodetide:group": "demo/logical" };
    await managed({ tags });
    const { asgName } = await managed({ tags });
    expect(await world.autoscale("demo/logical", 4)).toEqual({ autoScalingGroupName: asgName, from: 2, to: 4 });
    await expect(world.autoscale("demo/logical", 11)).rejects.toThrow("between 1 and 10");
    await expect(world.autoscale("demo/nobody", 1)).rejects.toThrow("No group demo/nobody");
  });

  test("a misspelt control is refused by name", async () => {
    await expect(world.timings({ rolMs: 1 } as never)).rejects.toThrow("rolMs");
    await expect(world.eventTarget({ url: "file:///events", enabled: false })).rejects.toThrow("loopback");
  });
});
