import { openLambdaServices } from "../lib/lambda/services.ts";
import { sweep } from "../lib/reconcile/sweep.ts";

const services = openLambdaServices();

export function handler(): Promise<void> {
  return sweep(services);
}
