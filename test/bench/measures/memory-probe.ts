// Loaded into the server with `--import`. On SIGUSR2 it collects garbage and prints what is left.
import { setTimeout as sleep } from "node:timers/promises";

process.on("SIGUSR2", async () => {
  // Finalisers run, and pages go back to the system, only some time after a collection.
  for (let pass = 0; pass < 3; pass++) {
    globalThis.gc!();
    await sleep(200);
  }
  console.log(`memory ${JSON.stringify(process.memoryUsage())}`);
});
