// Holds logged AWS calls against IAM policies: effect, action, resource, and the conditions that a request shows.
import type { LoggedRequest } from "../../sandbox/aws/cloud.ts";

export interface Need {
  action: string;
  /** Absent where the call does not show it. */
  resource?: string;
  /** Null for a key that the request is known to lack. */
  context?: Record<string, string | null>;
}

const transactionParts = {
  Put: "PutItem",
  Delete: "DeleteItem",
  Update: "UpdateItem",
  ConditionCheck: "ConditionCheckItem",
};

function needsOf({ service, action, params, region }: LoggedRequest, account: string): Need[] {
  const given: any = params;
  const arn = (rest: string) => `arn:aws:${service}:${region}:${account}:${rest}`;
  const on = (resource?: string, name = action, context = {}): Need[] => {
    const tag = JSON.stringify(params).includes('"nodetide:group"') ? "set" : null;
    const shown = { "aws:RequestedRegion": region, "aws:RequestTag/nodetide:group": tag, ...context };
    return [{ action: `${service}:${name}`, resource, context: shown }];
  };
  const passes = (resource: string, to: string): Need => ({
    action: "iam:PassRole",
    resource,
    context: { "iam:PassedToService": `${to}.amazonaws.com` },
  });
  switch (service) {
    case "dynamodb":
      if (action !== "TransactWriteItems") return on(arn(`table/${given.TableName}`));
      return given.TransactItems.flatMap(Object.entries).flatMap(([part, { TableName }]: any) =>
        on(arn(`table/${TableName}`), transactionParts[part as keyof typeof transactionParts]),
      );
    case "sqs":
      return on(arn(given.QueueUrl.split("/").at(-1)));
    case "s3": {
      const bucket = `arn:aws:s3:::${given.Bucket}`;
      if (/^(ListObjects|HeadBucket)/.test(action)) return on(bucket, "ListBucket");
      const names = { HeadObject: ["GetObject"], CopyObject: ["GetObject", "PutObject"] }[action] ?? [action];
      return names.flatMap((name) => on(given.Key ? `${bucket}/${given.Key}` : bucket, name));
    }
    case "kms":
      return on(given.KeyId && arn(`key/${given.KeyId}`));
    case "ssm":
      return on(arn(`parameter/${given.Name.replace(/^\//, "")}`).replace(/\d{12}(?=:parameter\/aws\/service)/, ""));
    case "secretsmanager":
      return on(arn(`secret:${given.SecretId}-a1B2c3`));
    case "sts":
      return action === "GetCallerIdentity" ? [] : on(given.RoleArn);
    case "eks": {
      const cluster = given.clusterName ?? given.name;
      if (given.resourceArn) return on(given.resourceArn);
      if (action === "CreateNodegroup") return [...on(arn(`cluster/${cluster}`)), passes(given.nodeRole, "eks")];
      if (action === "CreateAccessEntry")
        return on(arn(`cluster/${cluster}`), action, { "eks:accessEntryType": given.type });
      if (given.nodegroupName) return on(arn(`nodegroup/${cluster}/${given.nodegroupName}/id`));
      return on(arn(given.principalArn ? `access-entry/${cluster}/role/id` : `cluster/${cluster}`));
    }
    case "iam": {
      const role = `arn:aws:iam::${account}:role/${given.RoleName}`;
      if (action === "AddRoleToInstanceProfile") return [...on(), passes(role, "ec2")];
      return given.InstanceProfileName ? on() : on(role, action, { "iam:PolicyARN": given.PolicyArn ?? null });
    }
    case "ec2":
      return on(action === "CreateSecurityGroup" ? arn("security-group/id") : undefined);
    default:
      return on();
  }
}

function fits(patterns: string | string[], text: string) {
  return [patterns].flat().some((pattern) => {
    const source = pattern
      .replaceAll(/[.+^${}()|[\]\\]/g, "\\$&")
      .replaceAll("*", ".*")
      .replaceAll("?", ".");
    return new RegExp(`^${source}$`).test(text);
  });
}

/** A call does not show its resource's tags, so conditions on those count as met. Any other unknown key does not. */
function holds(conditions: Record<string, Record<string, any>> = {}, { context = {} }: Need) {
  return Object.entries(conditions).every(([operator, tests]) =>
    Object.entries(tests).every(([key, expected]) => {
      if (key.startsWith("aws:ResourceTag/")) return true;
      const value = context[key] ?? null;
      return operator === "Null" ? String(value === null) === expected : value !== null && fits(expected, value);
    }),
  );
}

/** `role` is the evaluated properties of an AWS::IAM::Role. */
export function allows(role: any, need: Need) {
  const effects = role.Policies.flatMap(({ PolicyDocument }: any) => PolicyDocument.Statement)
    .filter(({ Action, Condition }: any) => fits(Action, need.action) && holds(Condition, need))
    .filter(({ Resource }: any) => need.resource === undefined || fits(Resource, need.resource))
    .map(({ Effect }: any) => Effect);
  return effects.includes("Allow") && !effects.includes("Deny");
}

export function refusals(role: any, account: string, calls: LoggedRequest[]) {
  const refused = calls.flatMap((call) => needsOf(call, account)).filter((need) => !allows(role, need));
  return [...new Set(refused.map(({ action, resource }) => `${action} on ${resource ?? "*"}`))];
}
