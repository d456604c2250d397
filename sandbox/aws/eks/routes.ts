import type { Fields } from "../query.ts";

// Path parameters carry the names that the SDK's inputs give them.
const NODE_GROUP = "/clusters/:clusterName/node-groups/:nodegroupName";
const ACCESS_ENTRY = "/clusters/:clusterName/access-entries/:principalArn";
const ROUTES = Object.entries({
  ListClusters: "GET /clusters",
  DescribeCluster: "GET /clusters/:name",
  CreateNodegroup: "POST /clusters/:clusterName/node-groups",
  ListNodegroups: "GET /clusters/:clusterName/node-groups",
  DescribeNodegroup: `GET ${NODE_GROUP}`,
  DeleteNodegroup: `DELETE ${NODE_GROUP}`,
  UpdateNodegroupConfig: `POST ${NODE_GROUP}/update-config`,
  UpdateNodegroupVersion: `POST ${NODE_GROUP}/update-version`,
  ListUpdates: "GET /clusters/:name/updates",
  DescribeUpdate: "GET /clusters/:name/updates/:updateId",
  CreateAccessEntry: "POST /clusters/:clusterName/access-entries",
  ListAccessEntries: "GET /clusters/:clusterName/access-entries",
  DescribeAccessEntry: `GET ${ACCESS_ENTRY}`,
  UpdateAccessEntry: `POST ${ACCESS_ENTRY}`,
  DeleteAccessEntry: `DELETE ${ACCESS_ENTRY}`,
  ListTagsForResource: "GET /tags/:resourceArn",
  TagResource: "POST /tags/:resourceArn",
  UntagResource: "DELETE /tags/:resourceArn",
}).map(([action, route]) => ({ action, pattern: new RegExp(`^${route.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`) }));

export function routeEks(method: string, url: URL): { action: string; params: Fields } {
  const line = `${method} ${url.pathname}`;
  const params: Fields = Object.fromEntries(url.searchParams);
  if ("tagKeys" in params) params.tagKeys = url.searchParams.getAll("tagKeys");
  if ("maxResults" in params) params.maxResults = Number(params.maxResults);
  for (const { action, pattern } of ROUTES) {
    const match = pattern.exec(line);
    if (!match) continue;
    for (const [name, value] of Object.entries(match.groups ?? {})) params[name] = decodeURIComponent(value);
    return { action, params };
  }
  return { action: line, params };
}
