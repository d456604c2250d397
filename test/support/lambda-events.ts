import { randomUUID } from "node:crypto";
import type { Message } from "@aws-sdk/client-sqs";
import type { APIGatewayProxyEventV2, ScheduledEvent, SQSEvent } from "aws-lambda";
import { signedRequest } from "../../sandbox/slack/user.ts";

const account = "123456789012";
const domainName = "a1b2c3d4e5.execute-api.us-east-1.amazonaws.com";

/** Payload format 2.0. API Gateway encodes a body whose type it does not know to be text, which includes forms. */
export function httpEvent(method: string, target: string, headers: Record<string, string> = {}, body?: string) {
  const url = new URL(target, `https://${domainName}`);
  const isBase64Encoded = body !== undefined && headers["content-type"] !== "application/json";
  const routeKey = url.pathname.startsWith("/slack/") ? `${method} ${url.pathname}` : "$default";
  return {
    version: "2.0",
    routeKey,
    rawPath: url.pathname,
    rawQueryString: url.search.slice(1),
    headers: { host: domainName, "content-length": String(Buffer.byteLength(body ?? "")), ...headers },
    ...(url.search && { queryStringParameters: Object.fromEntries(url.searchParams) }),
    requestContext: {
      accountId: account,
      apiId: "a1b2c3d4e5",
      domainName,
      domainPrefix: "a1b2c3d4e5",
      http: { method, path: url.pathname, protocol: "HTTP/1.1", sourceIp: "192.0.2.1", userAgent: "curl/8" },
      requestId: randomUUID(),
      routeKey,
      stage: "$default",
      time: new Date().toUTCString(),
      timeEpoch: Date.now(),
    },
    body: isBase64Encoded ? Buffer.from(body).toString("base64") : body,
    isBase64Encoded,
  } satisfies APIGatewayProxyEventV2;
}

export function slackEvent(text: string, signingSecret: string) {
  const who = { team_id: "T0SANDBOX", user_id: "U0ADMIN", channel_id: "C0GENERAL" };
  const fields = { command: "/nodegroup", text, trigger_id: randomUUID(), ...who };
  const { headers, body } = signedRequest(fields, signingSecret, Date.now());
  // Headers gives the names in lower case, as API Gateway does.
  return httpEvent("POST", "/slack/commands", Object.fromEntries(new Headers(headers)), String(body));
}

export function scheduleEvent(): ScheduledEvent {
  return {
    version: "0",
    id: randomUUID(),
    "detail-type": "Scheduled Event",
    source: "aws.events",
    account,
    time: new Date().toISOString(),
    region: "us-east-1",
    resources: [`arn:aws:events:us-east-1:${account}:rule/nodetide-prod-sweep`],
    detail: {},
  };
}

export function sqsEvent(messages: Message[], queueArn: string): SQSEvent {
  return {
    Records: messages.map((message) => ({
      messageId: message.MessageId!,
      receiptHandle: message.ReceiptHandle!,
      body: message.Body!,
      attributes: message.Attributes as any,
      messageAttributes: {},
      md5OfBody: message.MD5OfBody!,
      eventSource: "aws:sqs",
      eventSourceARN: queueArn,
      awsRegion: "us-east-1",
    })),
  };
}
