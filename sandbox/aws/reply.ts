import { randomUUID } from "node:crypto";
import type { OutgoingHttpHeaders } from "node:http";
import type { AwsError } from "./aws-error.ts";
import type { Call } from "./call.ts";
import { toXml } from "./query.ts";

export interface Reply {
  status: number;
  headers: OutgoingHttpHeaders;
  body: string | Buffer;
}

export function jsonReply(value: unknown, status = 200): Reply {
  return { status, headers: { "content-type": "application/json" }, body: JSON.stringify(value ?? {}) };
}

/** The result in the service's own wire format. */
export function successReply(call: Call, result: object): Reply {
  const { action, service } = call;
  const RequestId = randomUUID();
  if (service === "ec2") return xmlReply(toXml({ [`${action}Response`]: { requestId: RequestId, ...result } }, "item"));
  if (call.protocol === "query") {
    return xmlReply(toXml({ [`${action}Response`]: { [`${action}Result`]: result, ResponseMetadata: { RequestId } } }));
  }
  const reply = jsonReply(result);
  reply.headers["x-amzn-requestid"] = RequestId;
  return reply;
}

export function errorReply(call: Call, { code, message, status }: AwsError): Reply {
  const RequestId = randomUUID();
  const error = { Code: code, Message: message };
  if (call.service === "s3") return xmlReply(toXml({ Error: { ...error, RequestId } }), status);
  if (call.service === "ec2") {
    return xmlReply(toXml({ Response: { Errors: { Error: error }, RequestID: RequestId } }), status);
  }
  if (call.protocol === "query") {
    const Type = status < 500 ? "Sender" : "Receiver";
    return xmlReply(toXml({ ErrorResponse: { Error: { Type, ...error }, RequestId } }), status);
  }
  const reply = jsonReply({ __type: code, message }, status);
  Object.assign(reply.headers, { "x-amzn-errortype": code, "x-amzn-requestid": RequestId });
  return reply;
}

function xmlReply(body: string, status = 200): Reply {
  return { status, headers: { "content-type": "text/xml" }, body };
}
