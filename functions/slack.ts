import { handle } from "hono/aws-lambda";
import { openLambdaServices } from "../lib/lambda/services.ts";
import { createApi } from "../lib/requests/create-api.ts";
import { createSlackApp } from "../lib/slack/app.ts";

const services = openLambdaServices();

export const handler = handle(createSlackApp({ ...services, api: createApi(services) }));
