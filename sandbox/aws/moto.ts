import { Agent, request as httpRequest, type OutgoingHttpHeaders } from "node:http";
import { buffer } from "node:stream/consumers";
import { XMLParser } from "fast-xml-parser";
import { spawnTied } from "../child.ts";
import { AwsError } from "./aws-error.ts";
import type { HttpRequest } from "./call.ts";
import type { Reply } from "./reply.ts";

export interface Place {
  account: string;
  region: string;
}

export interface Moto {
  forward(request: Pick<HttpRequest, "method" | "target" | "body"> & { headers: OutgoingHttpHeaders }): Promise<Reply>;
  /** The front's own call; the result is the parsed content of the XML reply. */
  query<T>(place: Place, service: "ec2" | "iam", action: string, fields: Record<string, string>): Promise<T>;
  exited: Promise<void>;
  stop(): Promise<void>;
}

const API_VERSIONS = { ec2: "2016-11-15", iam: "2010-05-08" };
const parser = new XMLParser({ parseTagValue: false, ignoreDeclaration: true, isArray: (name) => name === "item" });

export async function startMoto(): Promise<Moto> {
  const child = spawnTied(["moto_server", "-H", "127.0.0.1", "-p", "0"], {
    ...process.env,
    MOTO_EC2_LOAD_DEFAULT_AMIS: "false",
    MOTO_IAM_LOAD_MANAGED_POLICIES: "true",
  });
  child.stdout.resume();
  const exited = new Promise<void>((resolve) => child.once("exit", () => resolve()));
  const port = await new Promise<number>((resolve, reject) => {
    let output = "";
    const read = (chunk: Buffer): void => {
      output += chunk;
      const found = /Running on http:\/\/127\.0\.0\.1:(\d+)\D/.exec(output);
      if (!found) return;
      child.stderr.off("data", read).resume();
      if (process.env.NODETIDE_SANDBOX_DEBUG) child.stderr.pipe(process.stderr);
      resolve(Number(found[1]));
    };
    child.stderr.on("data", read);
    child.once("error", reject);
    child.stderr.once("end", () =>
      reject(new Error(`moto_server did not start. Install moto[server] and put it on PATH.\n${output}`)),
    );
  });
  const agent = new Agent({ keepAlive: true });

  const forward: Moto["forward"] = ({ method, target, headers, body }) =>
    new Promise((resolve, reject) => {
      const { "transfer-encoding": _, expect: __, connection: ___, ...kept } = headers;
      const options = { method, path: target, headers: { ...kept, "content-length": body.length } };
      httpRequest({ host: "127.0.0.1", port, agent, ...options }, (response) => {
        const { connection: _, "transfer-encoding": __, ...replyHeaders } = response.headers;
        buffer(response).then(
          (content) => resolve({ status: response.statusCode ?? 500, headers: replyHeaders, body: content }),
          reject,
        );
      })
        .on("error", reject)
        .end(body);
    });

  return {
    forward,
    exited,
    async query<T>(place: Place, service: "ec2" | "iam", action: string, fields: Record<string, string>): Promise<T> {
      const reply = await forward({
        method: "POST",
        target: "/",
        headers: {
          authorization: `AWS4-HMAC-SHA256 Credential=front/20200101/${place.region}/${service}/aws4_request, SignedHeaders=host, Signature=0`,
          "content-type": "application/x-www-form-urlencoded",
          "x-moto-account-id": place.account,
        },
        body: Buffer.from(`${new URLSearchParams({ Action: action, Version: API_VERSIONS[service], ...fields })}`),
      });
      const text = reply.body.toString();
      if (reply.status < 300) return parser.parse(text)[`${action}Response`];
      const field = (name: string): string | undefined => new RegExp(`<${name}>([^<]*)<`).exec(text)?.[1];
      throw new AwsError(field("Code") ?? "InternalFailure", field("Message") ?? `${action} failed`, reply.status);
    },
    async stop(): Promise<void> {
      // moto holds nothing worth saving, and takes a while to unwind.
      child.kill("SIGKILL");
      await exited;
    },
  };
}
