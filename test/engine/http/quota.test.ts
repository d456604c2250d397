import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { afterAll, beforeAll, it } from "vitest";
import { createDynamoTable } from "../../../lib/store/dynamodb-table.ts";
import { useAwsEndpoint } from "../../contracts/aws-environment.ts";
import { startWorld, type World } from "../../support/world.ts";
import { expectFiveOfTwenty } from "../../unit/http/quota-race.ts";

let world: World;
beforeAll(async () => {
  world = await startWorld({ provider: false });
  useAwsEndpoint(world.endpoint);
  await new DynamoDB(world.clientConfig).createTable({
    TableName: "records",
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: ["pk", "sk"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
    KeySchema: [
      { AttributeName: "pk", KeyType: "HASH" },
      { AttributeName: "sk", KeyType: "RANGE" },
    ],
  });
});
afterAll(() => world?.stop());

it("admits five of twenty concurrent requests against a quota that fits five, on DynamoDB", () =>
  expectFiveOfTwenty(createDynamoTable({ tableName: "records" })));
