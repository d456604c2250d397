import { describeCrashes } from "./crashes.ts";

describeCrashes("self-managed", "store", { create: 10, roll: 10, replacement: 25, delete: 8 });
