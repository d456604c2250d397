export { NodeGroup } from "./node-group.ts";
export type { DeepInput, NodeGroupArgs } from "./node-group-args.ts";
