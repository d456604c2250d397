import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { S3 } from "@aws-sdk/client-s3";
import { expect, test } from "vitest";
import { AL2023, asg, managed, parameter, refusal, request, selfManaged, useInstantAws, world } from "./harness.ts";

useInstantAws();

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
