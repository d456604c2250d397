import type { AwsError } from "./aws-error.ts";

export function page<T>(
  all: T[],
  size: number,
  token: string | undefined,
  badToken: () => AwsError,
): { items: T[]; next: string | undefined } {
  const offset = token ? /^from:(\d+)$/.exec(Buffer.from(token, "base64url").toString())?.[1] : "0";
  if (offset === undefined) throw badToken();
  const end = Number(offset) + size;
  const next = end < all.length ? Buffer.from(`from:${end}`).toString("base64url") : undefined;
  return { items: all.slice(Number(offset), end), next };
}
