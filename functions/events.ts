import { openLambdaServices } from "../lib/lambda/services.ts";
import { acceptEvent } from "../lib/reconcile/events.ts";

const services = openLambdaServices();

export async function handler(event: unknown): Promise<{ accepted: boolean }> {
  return { accepted: await acceptEvent(services, event) };
}
