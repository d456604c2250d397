import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const fixturesFolder = join(import.meta.dirname, "fixtures");

export const fileNames = {
  database: "nodetide.sqlite",
  items: "dynamodb.json",
  stacks: "stacks.json",
  views: "views.json",
};

/** What one release stored, and what its API made of that. */
export interface Fixture {
  name: string;
  /** As DynamoDB sends them, with binary values in base64. */
  items: Record<string, { S?: string; N?: string; B?: string }>[];
  /** By the stack's full name. */
  stacks: Record<string, any>;
  /** Made through the API, so it is known to this fixture's store and nowhere else. */
  token: string;
  /** The reply to a GET of each path. */
  views: Record<string, any>;
  /** Opening a database changes it, so tests take a copy. Gives the copy's path. */
  copyDatabase(folder: string): string;
}

export function readFixtures(): Fixture[] {
  return readdirSync(fixturesFolder).map((name) => {
    const json = (file: string) => JSON.parse(readFileSync(join(fixturesFolder, name, file), "utf8"));
    return {
      name,
      items: json(fileNames.items),
      stacks: json(fileNames.stacks),
      ...json(fileNames.views),
      copyDatabase(folder) {
        const copy = join(folder, fileNames.database);
        mkdirSync(folder, { recursive: true });
        copyFileSync(join(fixturesFolder, name, fileNames.database), copy);
        return copy;
      },
    };
  });
}

/** A reply without the tokens that come from the configuration and not from the store. */
export function storedPart(path: string, body: any) {
  if (path !== "/v1/tokens") return body;
  return { ...body, items: body.items?.filter(({ source }: any) => source === "api") };
}
