import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The set-up does not install it, so the tests that need it run only where it is on PATH. */
export const hasEksPlugin = process.env
  .PATH!.split(delimiter)
  .some((bin) => existsSync(join(bin, "pulumi-resource-eks")));
