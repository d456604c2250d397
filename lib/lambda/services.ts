import { createClouds } from "../aws/sdk-cloud.ts";
import { systemClock } from "../operations/clock.ts";
import type { Services } from "../operations/services.ts";
import type { Queue } from "../queue/queue.ts";
import { createSqsQueue, type Receipts } from "../queue/sqs-queue.ts";
import { createDynamoTable } from "../store/dynamodb-table.ts";
import { createStore } from "../store/store.ts";
import { createTelemetry } from "../telemetry/powertools.ts";
import { readShippedConfig, setting } from "./shipped-config.ts";

export interface LambdaServices extends Services {
  queue: Queue & Receipts;
}

/** Records in DynamoDB and the queue in SQS. */
export function openLambdaServices(): LambdaServices {
  const config = readShippedConfig();
  return {
    config,
    store: createStore(createDynamoTable({ tableName: setting("NODETIDE_TABLE") })),
    queue: createSqsQueue({ queueUrl: setting("NODETIDE_QUEUE_URL") }),
    clouds: createClouds(config),
    clock: systemClock,
    telemetry: createTelemetry(),
  };
}
