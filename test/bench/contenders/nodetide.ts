import type { Server } from "../server.ts";
import { type Contender, specOf } from "./contender.ts";

/** Like the peers, it does not wait for a person to drain the nodes of a group that it replaces. */
export function nodetide(server: Server, group: string, allow = "in-place"): Required<Contender> {
  return {
    title: "nodetide",
    group,
    apply: (shape) => server.must("PUT", `${group}?allow=${allow}&drain=false`, specOf(shape)),
    scale: (size) => server.must("POST", `${group}/scale`, { size }),
  };
}
