import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { changesBetween } from "../../../sandbox/provider/diff.ts";
import { keepIgnored } from "../../../sandbox/provider/ignore-changes.ts";
import { findUpstreamProvider } from "../../../sandbox/provider/locate.ts";
import { openSchemas } from "../../../sandbox/provider/schema.ts";
import { cacheSchemas } from "../../../sandbox/provider/schema-cache.ts";
import { objectToTerraform } from "../../../sandbox/provider/values.ts";

const schemas = openSchemas(await cacheSchemas(findUpstreamProvider(), tmpdir()));

function differences(token, before, after, ignored) {
  const { shape } = schemas.resource(token);
  const prior = objectToTerraform(shape, before);
  const next = keepIgnored(shape, prior, objectToTerraform(shape, after), ignored);
  return changesBetween(shape, prior, next, []).map(({ path }) => path);
}

const before = {
  instanceTypes: ["a", "b"],
  launchTemplate: { id: "lt-1", version: "1" },
  scalingConfig: { minSize: 1, maxSize: 5, desiredSize: 2 },
  subnetIds: ["one", "two"],
  tags: { x: "1", "gone.for/good": "" },
};
const after = {
  instanceTypes: ["a", "c"],
  launchTemplate: { id: "lt-1", version: 2 },
  scalingConfig: { minSize: 1, maxSize: 6, desiredSize: 3 },
  subnetIds: ["two", "one"],
  tags: { x: "2", added: "1" },
};
const ALL = [
  "instanceTypes[1]",
  "launchTemplate.version",
  "scalingConfig.desiredSize",
  "scalingConfig.maxSize",
  "tags.added",
  "tags.x",
  'tags["gone.for/good"]',
];

test.each([
  ["scalingConfig", ["scalingConfig.desiredSize", "scalingConfig.maxSize"]],
  ["scalingConfig.desiredSize", ["scalingConfig.desiredSize"]],
  ["launchTemplate.version", ["launchTemplate.version"]],
  ["instanceTypes[1]", ["instanceTypes[1]"]],
  ['tags["x"]', ["tags.x"]],
  ["tags.added", ["tags.added"]],
  ['tags["gone.for/good"]', ['tags["gone.for/good"]']],
  ["remoteAccess.ec2SshKey", []],
  ["*", []],
])("ignoring %s on a node group hides %j and nothing else", (path, hidden: string[]) => {
  const shown = differences("aws:eks/nodeGroup:NodeGroup", before, after, [path]);
  expect(shown.sort()).toEqual(ALL.filter((other) => !hidden.includes(other)));
});

test("a wildcard is expanded for a resource of Terraform's newer framework", () => {
  const token = "aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule";
  const [old, next] = [
    { fromPort: 1, tags: { x: "1" } },
    { fromPort: 2, tags: { x: "2" } },
  ];
  expect(differences(token, old, next, ["tags.*"])).toEqual(["fromPort"]);
});
