import type { IncomingHttpHeaders } from "node:http";
import { routeEks } from "./eks/routes.ts";
import { decodeQuery, type Fields } from "./query.ts";

export interface HttpRequest {
  method: string;
  /** Path and query exactly as sent. */
  target: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** One AWS API call, whatever protocol carried it. */
export interface Call {
  service: string;
  action: string;
  params: Fields;
  accessKeyId: string;
  region: string;
  protocol: "query" | "json" | "rest";
}

export function decodeCall(request: HttpRequest): Call {
  const { headers, url, body } = request;
  const scope =
    /Credential=([^,\s]+)/.exec(headers.authorization ?? "")?.[1] ?? url.searchParams.get("X-Amz-Credential");
  const [accessKeyId = "", , region = "us-east-1", service = "unsigned"] = scope?.split("/") ?? [];
  const caller = { service, accessKeyId, region };
  if (service === "s3") return { ...caller, protocol: "rest", ...routeS3(request) };
  if (service === "eks") {
    const { action, params } = routeEks(request.method, url);
    return { ...caller, protocol: "rest", action, params: { ...jsonFields(body), ...params } };
  }
  const target = headers["x-amz-target"];
  if (typeof target === "string") {
    return { ...caller, protocol: "json", action: target.split(".").at(-1) ?? "", params: jsonFields(body) };
  }
  const isForm = headers["content-type"]?.startsWith("application/x-www-form-urlencoded");
  const { Action, Version: _, ...params } = decodeQuery(isForm ? new URLSearchParams(`${body}`) : url.searchParams);
  if (typeof Action === "string") return { ...caller, protocol: "query", action: Action, params };
  return { ...caller, protocol: "rest", action: `${request.method} ${url.pathname}`, params: jsonFields(body) };
}

function jsonFields(body: Buffer): Fields {
  try {
    return { ...JSON.parse(body.toString()) };
  } catch {
    return {};
  }
}

const S3_VERBS: Record<string, string> = { GET: "Get", PUT: "Put", HEAD: "Head", DELETE: "Delete", POST: "Post" };
const S3_SUBRESOURCES = ["acl", "tagging", "versioning", "location", "policy", "encryption", "lifecycle", "cors"];

function routeS3({ method, url, headers }: HttpRequest): Pick<Call, "action" | "params"> {
  const hostBucket = /^(.+)\.localhost(:\d+)?$/.exec(headers.host ?? "")?.[1];
  const [Bucket, ...rest] = [...(hostBucket ? [hostBucket] : []), ...url.pathname.slice(1).split("/")];
  const Key = decodeURIComponent(rest.join("/")) || undefined;
  const query = url.searchParams;
  const params = { ...Object.fromEntries(query), Bucket, Key };
  const verb = S3_VERBS[method] ?? method;
  const named = (action: string): Pick<Call, "action" | "params"> => ({ action, params });
  const subresource = S3_SUBRESOURCES.find((name) => query.has(name))?.replace(/^./, (first) => first.toUpperCase());
  if (!Bucket) return named("ListBuckets");
  if (subresource) return named(`${verb}${Key ? "Object" : "Bucket"}${subresource}`);
  if (query.has("uploads")) return named(Key ? "CreateMultipartUpload" : "ListMultipartUploads");
  if (query.has("uploadId")) {
    const steps = { Put: "UploadPart", Post: "CompleteMultipartUpload", Delete: "AbortMultipartUpload" };
    return named(steps[verb as keyof typeof steps] ?? "ListParts");
  }
  if (Key) return named(headers["x-amz-copy-source"] ? "CopyObject" : `${verb}Object`);
  if (query.has("delete")) return named("DeleteObjects");
  if (query.has("versions")) return named("ListObjectVersions");
  if (verb === "Get") return named(query.has("list-type") ? "ListObjectsV2" : "ListObjects");
  return named(verb === "Put" ? "CreateBucket" : `${verb}Bucket`);
}

const reads = /^(Describe|List|Get|Head|BatchGet|Query$|Scan$|AssumeRole|Decrypt$|Encrypt$|GenerateDataKey)/;

export function isWrite(action: string): boolean {
  return !reads.test(action);
}
