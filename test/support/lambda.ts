import { createHash } from "node:crypto";
import { chownSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { KMS } from "@aws-sdk/client-kms";
import { S3 } from "@aws-sdk/client-s3";
import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { SQS } from "@aws-sdk/client-sqs";
import { buildSync } from "esbuild";
import { httpEvent, sqsEvent } from "./lambda-events.ts";
import { evaluate, makeProject } from "./lambda-package.ts";
import { type Instance, shareTools, startEmulated, startInstance, unprivilegedUser } from "./lambda-process.ts";
import type { World } from "./world.ts";

export const functionNames = ["api", "slack", "events", "sweep", "worker"] as const;
export type FunctionName = (typeof functionNames)[number];
export type Lambdas = Awaited<ReturnType<typeof deployLambdas>>;

export const signingSecret = "test-signing-secret";
export const adminToken = "test-admin-token-0123456789abcdef";

const logicalId = (name: string) => name[0]!.toUpperCase() + name.slice(1);

function configOf(world: World, more: any) {
  const { name, region, subnetIds, nodeRoleArn } = world.cluster;
  const grants = [{ team: "*", role: "admin" }];
  return {
    auth: { tokens: [{ name: "admin", sha256: createHash("sha256").update(adminToken).digest("hex"), grants }] },
    slack: {
      signingSecret: { ssm: "/nodetide/signing-secret" },
      botToken: { secretsManager: "nodetide/bot-token" },
      apiUrl: `${world.endpoint}/_sandbox/slack/api/`,
      workspaces: { T0SANDBOX: { users: { U0ADMIN: grants } } },
    },
    ...more,
    clusters: { [name]: { region, subnetIds, nodeRoleArn }, ...more.clusters },
  };
}

/** Makes the table, queues, bucket and key from the template's definitions, and gives what it may refer to. */
async function createResources(world: World, { Resources }: any) {
  const { account, region } = world.cluster;
  const arn = (service: string, rest: string) => `arn:aws:${service}:${region}:${account}:${rest}`;
  const values: Record<string, string> = { "AWS::Partition": "aws", "AWS::Region": region, "AWS::AccountId": account };
  const propertiesOf = (id: string) => evaluate(Resources[id].Properties, values);
  for (const name of functionNames) values[`${logicalId(name)}LogGroup.Arn`] = arn("logs", `log-group:${name}:*`);

  const { AttributeDefinitions, KeySchema, BillingMode, TimeToLiveSpecification } = propertiesOf("Table");
  const TableName = "nodetide-table";
  values.Table = TableName;
  const dynamo = new DynamoDB(world.clientConfig);
  await dynamo.createTable({ TableName, AttributeDefinitions, KeySchema, BillingMode });
  await dynamo.updateTimeToLive({ TableName, TimeToLiveSpecification });

  for (const id of ["DeadLetters", "Queue"]) {
    const entries = Object.entries(propertiesOf(id)).map(([key, value]) => [key, JSON.stringify(value)]);
    const input = { QueueName: `${id}.fifo`, Attributes: Object.fromEntries(entries) };
    values[id] = (await new SQS(world.clientConfig).createQueue(input)).QueueUrl!;
    values[`${id}.Arn`] = arn("sqs", input.QueueName);
  }

  const { KeyMetadata } = await new KMS(world.clientConfig).createKey({});
  Object.assign(values, { Key: KeyMetadata!.KeyId, "Key.Arn": KeyMetadata!.Arn });
  const Bucket = "nodetide-state";
  values.StateBucket = Bucket;
  values["StateBucket.Arn"] = `arn:aws:s3:::${Bucket}`;
  const s3 = new S3(world.clientConfig);
  await s3.createBucket({ Bucket });
  await s3.putBucketVersioning({
    Bucket,
    VersioningConfiguration: propertiesOf("StateBucket").VersioningConfiguration,
  });

  await world.ssm.putParameter({ Name: "/nodetide/signing-secret", Type: "SecureString", Value: signingSecret });
  await new SecretsManager(world.clientConfig).createSecret({ Name: "nodetide/bot-token", SecretString: "xoxb-test" });
  return values;
}

/**
 * Packages the service and runs the built functions on a sandbox as the template describes them. `likeLambda` puts the
 * api under the emulator and, for root, runs the worker as a user who can write only to its temporary folder.
 */
export async function deployLambdas(world: World, options: { config?: object; likeLambda?: boolean } = {}) {
  const project = await makeProject(configOf(world, options.config ?? {}));
  const before = (await world.requests()).length;
  await project.run([], world.endpoint).catch(async (error) => {
    await project.remove();
    throw error;
  });
  const packagingCalls = await world.requests(before);
  const template = await project.template();
  const values = await createResources(world, template);
  const definitionOf = (name: FunctionName) => template.Resources[`${logicalId(name)}LambdaFunction`].Properties;
  // Compiled, because loading Node's type stripper would count towards a cold start.
  const runtime = join(project.folder, "runtime.mjs");
  buildSync({ entryPoints: [join(import.meta.dirname, "lambda-runtime.ts")], outfile: runtime });
  const workerUser = options.likeLambda ? unprivilegedUser : undefined;
  const tools = workerUser && shareTools(join(project.folder, "tools"), world.env.PATH!);

  const instances = new Map<FunctionName, Promise<Instance>>();
  const starts = new Map<FunctionName, number>();
  const state = { log: "", workerTimeoutMs: definitionOf("worker").Timeout * 1000, invocations: 0 };

  /** Every execution environment has credentials of its own, as on Lambda. */
  async function start(name: FunctionName) {
    const serial = (starts.get(name) ?? 0) + 1;
    starts.set(name, serial);
    const { Environment, Handler = "worker.handler", FunctionName, Timeout } = definitionOf(name);
    const uid = name === "worker" ? workerUser : undefined;
    const tmp = join(project.folder, `tmp-${name}-${serial}`);
    mkdirSync(tmp);
    if (uid) chownSync(tmp, uid, uid);
    const given = Object.entries<string>(evaluate(Environment.Variables, values));
    const env = {
      ...Object.fromEntries(given.map(([key, value]) => [key, value.replace(/^\/tmp\b/, tmp)])),
      PATH: uid ? `${tools}:/usr/bin:/bin` : world.env.PATH!,
      // A Node from conda would read this file from where it was installed, which another user may not enter.
      ...(uid && { OPENSSL_CONF: "/dev/null" }),
      TMPDIR: tmp,
      LAMBDA_TASK_ROOT: join(project.out, name === "worker" ? "worker/task" : name),
      _HANDLER: Handler,
      AWS_LAMBDA_FUNCTION_NAME: FunctionName,
      AWS_LAMBDA_FUNCTION_TIMEOUT: String(Timeout),
      AWS_REGION: world.cluster.region,
      AWS_ACCESS_KEY_ID: `function-${name}-${serial}`,
      AWS_SECRET_ACCESS_KEY: `function-secret-${serial}`,
      AWS_SESSION_TOKEN: `function-token-${serial}`,
      AWS_ENDPOINT_URL: world.endpoint,
      AWS_EC2_METADATA_DISABLED: "true",
      CHECKPOINT_DISABLE: "1",
      PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
      PULUMI_SKIP_UPDATE_CHECK: "true",
    };
    const node = uid ? join(tools as string, "node") : process.execPath;
    const log = (text: string) => {
      state.log += text;
    };
    const launch = { node, runtime, env, uid, log };
    const emulated = name === "api" && options.likeLambda && process.platform === "linux";
    return emulated ? startEmulated(launch) : startInstance(launch);
  }

  function instanceOf(name: FunctionName) {
    if (!instances.has(name)) instances.set(name, start(name));
    return instances.get(name)!;
  }

  async function invoke(name: FunctionName, event: unknown) {
    const timeoutMs = name === "worker" ? state.workerTimeoutMs : definitionOf(name).Timeout * 1000;
    return (await instanceOf(name)).invoke(event, timeoutMs);
  }

  /** Kills a function's execution environment. Its next event starts a new one. */
  async function recycle(name: FunctionName) {
    const instance = instances.get(name);
    instances.delete(name);
    await (await instance)?.stop();
  }

  // Lambda polls as the function's role.
  const credentials = { accessKeyId: "function-worker-poller", secretAccessKey: "poller" };
  const sqs = new SQS({ ...world.clientConfig, credentials, useQueueUrlAsEndpoint: false });
  const QueueUrl = values.Queue;

  /** One turn of the event source mapping. False if the queue had nothing to give. */
  async function poll() {
    const MaxNumberOfMessages = template.Resources.WorkerEventSourceMappingSQSQueue.Properties.BatchSize;
    const { Messages = [] } = await sqs.receiveMessage({
      QueueUrl,
      MaxNumberOfMessages,
      MessageSystemAttributeNames: ["All"],
    });
    if (Messages.length === 0) return false;
    state.invocations++;
    const { batchItemFailures } = await invoke("worker", sqsEvent(Messages, values["Queue.Arn"]!));
    if (batchItemFailures.length > 0) throw new Error(`The worker failed a message:\n${state.log.slice(-3000)}`);
    for (const { ReceiptHandle } of Messages) await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
    return true;
  }

  async function http(method: string, target: string, body?: unknown) {
    const headers = { authorization: `Bearer ${adminToken}`, "content-type": "application/json" };
    const reply = await invoke("api", httpEvent(method, target, headers, body ? JSON.stringify(body) : undefined));
    return { status: reply.statusCode as number, body: JSON.parse(reply.body) };
  }

  /** Works the queue until it has nothing to give. */
  async function drain() {
    while (await poll());
  }

  return {
    project,
    template,
    values,
    packagingCalls,
    workerUser,
    state,
    definitionOf,
    roleOf: (name: FunctionName) =>
      evaluate(template.Resources[definitionOf(name).Role["Fn::GetAtt"][0]].Properties, values),
    instanceOf,
    invoke,
    recycle,
    poll,
    drain,
    http,

    /** Sends a write, and works the queue until it has succeeded. */
    async perform(method: string, target: string, body?: unknown) {
      const accepted = await http(method, target, body);
      if (accepted.status !== 202) throw new Error(JSON.stringify(accepted));
      await drain();
      const { body: operation } = await http("GET", `/v1/operations/${accepted.body.id}`);
      if (operation.status !== "succeeded") throw new Error(`${JSON.stringify(operation)}\n${state.log.slice(-3000)}`);
      return operation;
    },

    /** Waits for a message that is hidden now. */
    async pollUntilDelivered(patienceMs: number) {
      for (const end = Date.now() + patienceMs; !(await poll()); await sleep(250)) {
        if (Date.now() > end) throw new Error("No message came back.");
      }
    },

    async stop() {
      await Promise.all(functionNames.map(recycle));
      await project.remove();
    },
  };
}
