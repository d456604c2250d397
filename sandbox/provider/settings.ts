import type { ObjectShape } from "./schema.ts";
import { type Bag, isBag, objectToTerraform, shownShape, type Value, withoutSecrets } from "./values.ts";

type Environment = Record<string, string | undefined>;

const PASSED_ON =
  /^AWS_(ENDPOINT_URL(_\w+)?|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|(DEFAULT_)?REGION|MAX_ATTEMPTS)$/;

// Each of these could send a request, or a look-up of credentials, somewhere other than the local AWS.
const REFUSED = [
  "profile",
  "sharedConfigFiles",
  "sharedCredentialsFiles",
  "httpProxy",
  "httpsProxy",
  "ec2MetadataServiceEndpoint",
];

function requireLoopback(name: string, url: Value | undefined): void {
  const host = typeof url === "string" ? URL.parse(url)?.hostname : undefined;
  if (host === "localhost" || host === "[::1]" || /^127(\.\d+){3}$/.test(host ?? "")) return;
  throw new Error(
    `The sandbox's AWS provider only talks to a local AWS: ${name} must be a loopback URL such as http://127.0.0.1:4566`,
  );
}

/** All that the upstream provider sees of the environment. Throws unless every endpoint is on this machine. */
export function upstreamEnvironment(environment: Environment): Record<string, string> {
  requireLoopback("AWS_ENDPOINT_URL", environment.AWS_ENDPOINT_URL);
  const passed: Record<string, string> = {};
  for (const name of Object.keys(environment).sort()) {
    const value = environment[name];
    if (!value || !PASSED_ON.test(name)) continue;
    if (name.startsWith("AWS_ENDPOINT_URL")) requireLoopback(name, value);
    passed[name] = value;
  }
  return {
    ...passed,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  };
}

/** Turns the arguments of an `aws.Provider`, where all but strings arrive as JSON text, into Terraform's settings. */
export function upstreamSettings(shape: ObjectShape, args: Bag): Bag {
  const settings: Bag = { skipRegionValidation: true };
  for (const field of shape.fields) {
    const value = args[field.name] ?? "";
    if (value === "") continue;
    const isJson = typeof value === "string" && shownShape(field).kind !== "string";
    settings[field.name] = isJson ? withoutSecrets(JSON.parse(value)) : value;
  }
  const refused = REFUSED.find((name) => name in settings);
  if (refused) throw new Error(`The sandbox's AWS provider only talks to a local AWS: remove its setting ${refused}`);
  for (const group of Array.isArray(settings.endpoints) ? settings.endpoints.filter(isBag) : []) {
    for (const [service, url] of Object.entries(group)) if (url) requireLoopback(`endpoints.${service}`, url);
  }
  return objectToTerraform(shape, { ...settings, skipMetadataApiCheck: true });
}
