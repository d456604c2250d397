import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Place } from "./moto.ts";
import type { Fields } from "./query.ts";

export interface BridgeEvent {
  version: "0";
  id: string;
  "detail-type": string;
  source: string;
  account: string;
  time: string;
  region: string;
  resources: string[];
  detail: Fields;
}

export interface EventTarget {
  url?: string;
  token?: string;
  enabled: boolean;
}

const KEPT_EVENTS = 50_000;
const ATTEMPTS = 3;

/** The default event bus, with one rule that sends everything to the target. */
export class EventBus {
  target: EventTarget = { enabled: true };
  emitted: BridgeEvent[] = [];
  /** Resolves when every event so far has been delivered or given up on. */
  delivered: Promise<void> = Promise.resolve();

  emit(place: Place, service: string, type: string, resources: string[], detail: Fields): void {
    const event: BridgeEvent = {
      version: "0",
      id: randomUUID(),
      "detail-type": type,
      source: `aws.${service}`,
      account: place.account,
      time: wholeSeconds(),
      region: place.region,
      resources,
      detail,
    };
    if (this.emitted.push(event) > KEPT_EVENTS) this.emitted.splice(0, KEPT_EVENTS / 10);
    const { url, token, enabled } = this.target;
    if (url && enabled) this.delivered = this.delivered.then(() => deliver(url, token, event));
  }

  apiCall(place: Place, service: string, action: string, params: Fields, error?: Error & { code: string }): void {
    this.emit(place, service, "AWS API Call via CloudTrail", [], {
      eventVersion: "1.09",
      userIdentity: { type: "AssumedRole", accountId: place.account },
      eventTime: wholeSeconds(),
      eventSource: `${service}.amazonaws.com`,
      eventName: action,
      awsRegion: place.region,
      ...(error && { errorCode: error.code, errorMessage: error.message }),
      requestParameters: service === "eks" ? params : lowerFirst(params),
      responseElements: null,
      requestID: randomUUID(),
      eventID: randomUUID(),
      readOnly: false,
      eventType: "AwsApiCall",
      managementEvent: true,
      recipientAccountId: place.account,
      eventCategory: "Management",
    });
  }
}

async function deliver(url: string, token: string | undefined, event: BridgeEvent): Promise<void> {
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    try {
      const response = await fetch(url, {
        method: "POST",
        headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
        body: JSON.stringify(event),
        redirect: "manual",
        signal: AbortSignal.timeout(5000),
      });
      await response.arrayBuffer();
      if (response.status < 500 && response.status !== 429) return;
    } catch {
      // Delivery is best effort on AWS too: a target that is down loses the event.
    }
    if (attempt < ATTEMPTS) await sleep(25 * attempt);
  }
}

function wholeSeconds(): string {
  return new Date().toISOString().replace(/\.\d+Z$/, "Z");
}

function lowerFirst(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(lowerFirst);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [key.replace(/^./, (first) => first.toLowerCase()), lowerFirst(field)]),
  );
}
