import { describeCrashes } from "./crashes.ts";

describeCrashes("self-managed", "aws", { create: 4, roll: 2, replacement: 6, delete: 3 });
