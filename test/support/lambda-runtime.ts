// Stands in for Lambda's Node runtime. It takes events from the Runtime API where there is one, or else from its parent.
import { randomUUID } from "node:crypto";
import { join } from "node:path";

const { LAMBDA_TASK_ROOT = "", _HANDLER = "", AWS_LAMBDA_RUNTIME_API } = process.env;
const [file, name = ""] = _HANDLER.split(".");
const handler = (await import(join(LAMBDA_TASK_ROOT, `${file}.mjs`)))[name];

async function invoke(event: unknown, awsRequestId: string, deadline: number) {
  try {
    const context = { awsRequestId, getRemainingTimeInMillis: () => deadline - Date.now() };
    return { result: (await handler(event, context)) ?? null };
  } catch (error: any) {
    return { error: { errorType: error.name, errorMessage: error.stack } };
  }
}

process.on("disconnect", () => process.exit());
process.on("message", async ({ id, event, timeoutMs }: any) =>
  process.send!({ id, ...(await invoke(event, randomUUID(), Date.now() + timeoutMs)) }),
);

while (AWS_LAMBDA_RUNTIME_API) {
  const url = `http://${AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation`;
  const next = await fetch(`${url}/next`);
  const id = next.headers.get("lambda-runtime-aws-request-id")!;
  const { result, error } = await invoke(await next.json(), id, Number(next.headers.get("lambda-runtime-deadline-ms")));
  const body = JSON.stringify(error ?? result);
  await (await fetch(`${url}/${id}/${error ? "error" : "response"}`, { method: "POST", body })).arrayBuffer();
}
