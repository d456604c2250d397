import protobuf from "protobufjs";

// The fields that we use of Terraform's plugin protocol 5, and gRPC's status envelope. Kept as a string so that a
// compiled copy needs no file beside it. Each schema stays as bytes, to be decoded only when its type is used.
const SOURCE = `syntax = "proto3";
message Value { bytes msgpack = 1; }
message Step { oneof selector { string name = 1; string key = 2; int64 index = 3; } }
message Path { repeated Step steps = 1; }
message Diagnostic { int32 severity = 1; string summary = 2; string detail = 3; Path path = 4; }
message Attribute {
  string name = 1; bytes type = 2; bool required = 4; bool optional = 5; bool computed = 6; bool sensitive = 7;
}
message NestedBlock { string name = 1; Block block = 2; int32 nesting = 3; int64 min = 4; int64 max = 5; }
message Block { repeated Attribute attributes = 2; repeated NestedBlock blocks = 3; }
message Schema { Block block = 2; }

message GetSchemaRequest {}
message GetSchemaReply {
  bytes provider = 1; map<string, bytes> resources = 2; map<string, bytes> dataSources = 3;
  repeated Diagnostic diagnostics = 4;
}
message ConfigureRequest { string terraformVersion = 1; Value config = 2; }
message ConfigureReply { repeated Diagnostic diagnostics = 1; }
message ValidateResourceTypeConfigRequest { string type = 1; Value config = 2; }
message ValidateResourceTypeConfigReply { repeated Diagnostic diagnostics = 1; }
message ValidateDataSourceConfigRequest { string type = 1; Value config = 2; }
message ValidateDataSourceConfigReply { repeated Diagnostic diagnostics = 1; }
message PlanResourceChangeRequest { string type = 1; Value prior = 2; Value next = 3; Value config = 4; bytes meta = 5; }
message PlanResourceChangeReply {
  Value state = 1; repeated Path replaces = 2; bytes meta = 3; repeated Diagnostic diagnostics = 4; bytes identity = 7;
}
message ApplyResourceChangeRequest {
  string type = 1; Value prior = 2; Value next = 3; Value config = 4; bytes meta = 5; bytes identity = 7;
}
message ApplyResourceChangeReply { Value state = 1; bytes meta = 2; repeated Diagnostic diagnostics = 3; }
message ReadResourceRequest { string type = 1; Value prior = 2; bytes meta = 3; bytes identity = 6; }
message ReadResourceReply { Value state = 1; repeated Diagnostic diagnostics = 2; bytes meta = 3; }
message Imported { string type = 1; Value state = 2; bytes meta = 3; bytes identity = 4; }
message ImportResourceStateRequest { string type = 1; string id = 2; }
message ImportResourceStateReply { repeated Imported imported = 1; repeated Diagnostic diagnostics = 2; }
message ReadDataSourceRequest { string type = 1; Value config = 2; }
message ReadDataSourceReply { Value state = 1; repeated Diagnostic diagnostics = 2; }

message StatusDetail { string typeUrl = 1; bytes value = 2; }
message Status { int32 code = 1; string message = 2; repeated StatusDetail details = 3; }
`;

const { root } = protobuf.parse(SOURCE);

export interface Encoded {
  msgpack: Uint8Array;
}

export interface WirePath {
  steps: { name?: string; key?: string; index?: number }[];
}

export interface Diagnostic {
  severity?: number;
  summary?: string;
  detail?: string;
  path?: WirePath;
}

export interface WireBlock {
  attributes: {
    name: string;
    type: Uint8Array;
    required?: boolean;
    optional?: boolean;
    computed?: boolean;
    sensitive?: boolean;
  }[];
  blocks: { name: string; block?: WireBlock; nesting: number; min?: number; max?: number }[];
}

export interface StateReply {
  state?: Encoded;
  /** Terraform's "private" bytes, which Pulumi keeps as `__meta`. */
  meta?: Uint8Array;
  identity?: Uint8Array;
}

export interface Replies {
  GetSchema: { provider: Uint8Array; resources: Record<string, Uint8Array>; dataSources: Record<string, Uint8Array> };
  Configure: object;
  ValidateResourceTypeConfig: object;
  ValidateDataSourceConfig: object;
  PlanResourceChange: StateReply & { replaces: WirePath[] };
  ApplyResourceChange: StateReply;
  ReadResource: StateReply;
  ImportResourceState: { imported: (StateReply & { type: string })[] };
  ReadDataSource: StateReply;
}

export function encodeMessage(name: string, message: object): Buffer {
  return Buffer.from(root.lookupType(name).encode(message).finish());
}

export function decodeMessage<T>(name: string, bytes: Uint8Array): T {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { longs: Number, arrays: true }) as T;
}

export function errorsOf(reply: { diagnostics: Diagnostic[] }): Diagnostic[] {
  return reply.diagnostics.filter((diagnostic) => diagnostic.severity === 1);
}

export function describe(diagnostic: Diagnostic): string {
  return [diagnostic.summary, diagnostic.detail].filter(Boolean).join(": ");
}

export function succeeded<T extends { diagnostics: Diagnostic[] }>(reply: T): T {
  const errors = errorsOf(reply);
  if (errors.length > 0) throw new Error(errors.map(describe).join("\n"));
  return reply;
}

export function stepsOf(path: WirePath | undefined): (string | number)[] {
  return (path?.steps ?? []).map((step) => step.name ?? step.key ?? step.index ?? 0);
}
