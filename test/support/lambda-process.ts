import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, copyFileSync, existsSync, linkSync, mkdirSync, realpathSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { basename, delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { endChild, spawnTied } from "../../sandbox/child.ts";

export interface Launch {
  node: string;
  runtime: string;
  env: Record<string, string>;
  uid?: number;
  log(text: string): void;
}

export interface Instance {
  pid: number;
  invoke(event: unknown, timeoutMs: number): Promise<any>;
  stop(): Promise<void>;
}

/** Like Lambda's, it owns nothing and has no name. */
export const unprivilegedUser = process.getuid?.() === 0 ? 54321 : undefined;

/** Puts what the image would hold where any user can run it, since root's toolchain may be in root's home. */
export function shareTools(folder: string, path: string) {
  const place = (from: string, to: string) => {
    mkdirSync(dirname(to), { recursive: true });
    try {
      linkSync(realpathSync(from), to);
    } catch {
      copyFileSync(from, to);
    }
  };
  const find = (name: string) =>
    path
      .split(delimiter)
      .map((entry) => join(entry, name))
      .find(existsSync)!;
  const bin = join(folder, "bin");
  place(process.execPath, join(bin, "node"));
  // A Node from conda finds its libraries beside its own folder.
  const libraries = execFileSync("ldd", [process.execPath], { encoding: "utf8" }).matchAll(/=> (\S+\/\.\.\/lib\/\S+)/g);
  for (const [, library] of libraries) place(library!, join(folder, "lib", basename(library!)));
  const pulumi = realpathSync(find("pulumi"));
  place(pulumi, join(bin, "pulumi"));
  copyFileSync(find("pulumi-resource-aws"), join(bin, "pulumi-resource-aws"));
  chmodSync(join(bin, "pulumi-resource-aws"), 0o755);
  return bin;
}

/** One execution environment of a function. */
export function startInstance({ node, runtime, env, uid, log }: Launch): Instance {
  const options = { env, uid, gid: uid, cwd: env.LAMBDA_TASK_ROOT };
  const child = spawn(node, [runtime], { ...options, stdio: ["ignore", "pipe", "pipe", "ipc"] });
  let output = "";
  for (const stream of [child.stdout!, child.stderr!]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output += text;
      log(text);
    });
  }
  const pending = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  let count = 0;
  child.on("message", ({ id, result, error }: any) => {
    if (error) pending.get(id)?.reject(new Error(error.errorMessage));
    else pending.get(id)?.resolve(result);
    pending.delete(id);
  });
  const fail = (cause: unknown) => {
    for (const { reject } of pending.values())
      reject(new Error(`${env._HANDLER} ended: ${cause}\n${output.slice(-2000)}`));
  };
  child.on("error", fail).on("exit", (code, signal) => fail(signal ?? code));
  return {
    pid: child.pid!,
    invoke: (event, timeoutMs) =>
      new Promise((resolve, reject) => {
        pending.set(++count, { resolve, reject });
        child.send({ id: count, event, timeoutMs }, (error) => error && reject(error));
      }),
    stop: () => endChild(child, 0),
  };
}

async function freeAddresses() {
  const servers = [createServer(), createServer()];
  await Promise.all(servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
  const addresses = servers.map((server) => `127.0.0.1:${(server.address() as AddressInfo).port}`);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return addresses as [string, string];
}

/** The same under AWS's runtime interface emulator, which takes one event at a time. */
export async function startEmulated({ node, runtime, env, log }: Launch): Promise<Instance> {
  const [front, back] = await freeAddresses();
  const flags = ["--runtime-interface-emulator-address", front, "--runtime-api-address", back];
  const child = spawnTied(["aws-lambda-rie", ...flags, node, runtime], env);
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", log);
  const listens = () => fetch(`http://${front}/`).then(Boolean, () => false);
  while (!(await listens())) {
    if (child.exitCode !== null) throw new Error(`aws-lambda-rie ended with status ${child.exitCode}.`);
    await sleep(50);
  }
  async function send(event: unknown) {
    const url = `http://${front}/2015-03-31/functions/function/invocations`;
    const result: any = await (await fetch(url, { method: "POST", body: JSON.stringify(event) })).json();
    if (result?.errorMessage) throw new Error(result.errorMessage);
    return result;
  }
  let last: Promise<unknown> = Promise.resolve();
  return {
    pid: child.pid!,
    invoke: (event) => (last = last.catch(() => {}).then(() => send(event))),
    stop: () => endChild(child),
  };
}
