import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { createClouds } from "../aws/sdk-cloud.ts";
import type { Config } from "../config/types.ts";
import { systemClock } from "../operations/clock.ts";
import type { Services } from "../operations/services.ts";
import { openSqliteQueue, type SqliteQueue } from "../queue/sqlite-queue.ts";
import { openDatabase } from "../store/sqlite.ts";
import { openSqliteTable } from "../store/sqlite-table.ts";
import { createStore } from "../store/store.ts";
import { createTelemetry } from "../telemetry/powertools.ts";

export interface LocalServices extends Services {
  queue: SqliteQueue;
  close(): void;
}

/** Records and queue in one SQLite file. */
export function openLocalServices(config: Config): LocalServices {
  mkdirSync(config.dataDir, { recursive: true, mode: 0o700 });
  const database = openDatabase(join(config.dataDir, "nodetide.sqlite"));
  return {
    config,
    store: createStore(openSqliteTable(database)),
    queue: openSqliteQueue(database),
    clouds: createClouds(config),
    clock: systemClock,
    telemetry: createTelemetry(),
    close: () => database.close(),
  };
}
