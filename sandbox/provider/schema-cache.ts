import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

function cacheRoot(fallback: string): string {
  const root = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "nodetide");
  try {
    mkdirSync(root, { recursive: true });
    return root;
  } catch {
    return fallback;
  }
}

/**
 * Asks the provider for its schema once per binary, which takes seconds, and returns a folder with one file per type.
 * `fallback` holds it when the user has no cache folder.
 */
export async function cacheSchemas(binary: string, fallback: string): Promise<string> {
  const { size, mtimeMs } = statSync(binary);
  const key = createHash("sha256")
    .update(`${realpathSync(binary)} ${size} ${mtimeMs}`)
    .digest("hex");
  const directory = join(cacheRoot(fallback), `provider-schema-${key.slice(0, 16)}`);
  if (existsSync(join(directory, "provider"))) return directory;

  // Loaded late, because a caller with a full cache should not pay for gRPC.
  const [{ startUpstream }, { succeeded }] = await Promise.all([import("./upstream.ts"), import("./protocol.ts")]);
  const upstream = await startUpstream(binary, { AWS_EC2_METADATA_DISABLED: "true" });
  const schemas = succeeded(await upstream.call("GetSchema", {}).finally(upstream.stop));

  const draft = mkdtempSync(`${directory}.draft-`);
  try {
    for (const [type, bytes] of Object.entries(schemas.resources)) writeFileSync(join(draft, type), bytes);
    for (const [type, bytes] of Object.entries(schemas.dataSources)) writeFileSync(join(draft, `data.${type}`), bytes);
    writeFileSync(join(draft, "provider"), schemas.provider);
    renameSync(draft, directory);
  } catch (error) {
    // Another process may have finished first.
    if (!existsSync(join(directory, "provider"))) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return directory;
}
