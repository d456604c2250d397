import type { Environment } from "./environment.ts";

export function shellWord(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A script to source. It first drops the shell's own AWS and Pulumi settings, some of which would outrank ours. */
export function shellFile(env: Environment): string {
  return [
    "# Source this file to point a shell at the running sandbox.",
    "for nodetide_name in $(env | sed -nE 's/^((AWS|PULUMI)_[A-Za-z0-9_]*)=.*/\\1/p'); do unset \"$nodetide_name\"; done",
    "unset nodetide_name",
    ...Object.entries(env).map(([name, value]) => `export ${name}=${shellWord(value)}`),
    "",
  ].join("\n");
}
