import { openLambdaServices } from "../lib/lambda/services.ts";
import { createWorkerHandler } from "../lib/lambda/worker-handler.ts";

export const handler = createWorkerHandler(openLambdaServices());
