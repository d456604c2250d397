// The plugin as one process per run. Arguments: the upstream provider's binary and the folder of its schemas.
import { createPool } from "./pool.ts";
import { openSchemas } from "./schema.ts";
import { serveEngine } from "./server.ts";

const [binary = "", schemas = ""] = process.argv.slice(2);

// The engine holds our input open for as long as it lives. Our exit ends the upstream provider in the same way.
process.stdin.on("close", () => process.exit()).resume();

const pool = createPool(binary, { hurry: false });
console.log(await serveEngine(pool, openSchemas(schemas), process.env, new AbortController().signal));
