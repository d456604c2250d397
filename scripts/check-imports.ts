// Checks which folder may import which. Usage: node scripts/check-imports.ts [root]
import { globSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { build, type Plugin } from "esbuild";

interface Import {
  /** A path from the root, or a package's name. */
  target: string;
  local: boolean;
  dynamic: boolean;
}
type Graph = Map<string, Import[]>;

const ALLOWED: [importer: RegExp, targets: RegExp, rule: string][] = [
  [/^functions\/engine[./]/, /^(functions|lib|stacks)\//, "functions/engine imports only lib and stacks"],
  [/^functions\//, /^(functions|lib)\//, "functions/ imports only lib"],
  [/^stacks\//, /^(stacks|lib\/spec|lib\/user-data)\//, "stacks/ imports only lib/spec and lib/user-data"],
  [/^lib\//, /^lib\//, "lib/ imports no other top-level folder"],
  [/^sandbox\//, /^sandbox\//, "sandbox/ imports no other top-level folder"],
];
const PURE = /^lib\/(spec|user-data|plan|policy)\//;
const SDK = /^(@aws-sdk|@aws-lambda-powertools|@pulumi|@slack|@smithy)\//;
const IO =
  /^(node:)?(child_process|cluster|dgram|dns|fs|http|http2|https|net|os|process|readline|sqlite|tls|worker_threads)(\/|$)/;
const FRONT_END = /^functions\/(api|slack|events|sweep)\.ts$/;

// esbuild drops imports of types before it lists anything, so for the folder rules they are made to look like others.
const keepTypeImports: Plugin = {
  name: "keep-type-imports",
  setup(context): void {
    context.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const source = readFileSync(path, "utf8");
      const typeImports =
        /^(?:import|export) type (?:\{[^}]*\}|\*(?: as \w+)?|\w+) from ("[^"]+")|\bimport\(("[^"]+")\)\.[A-Z]/gm;
      const extra = [...source.matchAll(typeImports)].map((match) => `import ${match[1] ?? match[2]};`);
      return { contents: [source, ...extra].join("\n"), loader: "ts" };
    });
  },
};

async function readGraph(root: string, files: string[], plugins: Plugin[]): Promise<Graph> {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: files,
    bundle: true,
    external: ["*"],
    format: "esm",
    platform: "node",
    metafile: true,
    write: false,
    outdir: "unwritten",
    logLevel: "silent",
    tsconfigRaw: { compilerOptions: { verbatimModuleSyntax: true } },
    plugins,
  });
  return new Map(
    Object.entries(metafile.inputs).map(([file, { imports }]) => [
      file,
      imports.map(({ path, kind }) => {
        const local = path.startsWith(".");
        return { target: local ? join(dirname(file), path) : path, local, dynamic: kind === "dynamic-import" };
      }),
    ]),
  );
}

/** The shortest chain of imports from `start` to a target that is `wanted`. */
function chain(graph: Graph, start: string, wanted: (target: string) => boolean, dynamic: boolean): string | undefined {
  const routes = new Map([[start, start]]);
  for (const [file, route] of routes) {
    for (const { target } of (graph.get(file) ?? []).filter((edge) => dynamic || !edge.dynamic)) {
      if (wanted(target)) return `${route} -> ${target}`;
      if (!routes.has(target)) routes.set(target, `${route} -> ${target}`);
    }
  }
  return undefined;
}

function faultsOf(file: string, values: Graph, withTypes: Graph): string[] {
  const faults: string[] = [];
  const report = (route: string | undefined, rule: string): void => {
    if (route) faults.push(`${route}: ${rule}`);
  };
  const [, allowed, rule = ""] = ALLOWED.find(([importer]) => importer.test(file)) ?? [];
  const purity = "lib/spec, user-data, plan and policy use no SDK and no I/O";
  for (const { target, local } of withTypes.get(file) ?? []) {
    if (local && allowed && !allowed.test(target) && target !== "package.json") report(`${file} -> ${target}`, rule);
    if (PURE.test(file) && SDK.test(target)) report(`${file} -> ${target}`, purity);
  }
  const impure = (target: string): boolean => SDK.test(target) || IO.test(target);
  const pulumi = (target: string): boolean => target.startsWith("@pulumi/");
  const itself = (target: string): boolean => target === file;
  if (PURE.test(file)) report(chain(values, file, impure, true), purity);
  if (FRONT_END.test(file)) report(chain(values, file, pulumi, true), "front ends never load Pulumi");
  report(chain(values, file, itself, false), "imports of values form no cycle");
  return faults;
}

const root = resolve(process.argv[2] ?? join(import.meta.dirname, ".."));
const files = globSync("{functions,lib,stacks,sandbox,scripts}/**/*.{ts,mjs}", { cwd: root })
  .filter((file) => !file.endsWith(".d.ts"))
  .sort();
const [values, withTypes] = await Promise.all([readGraph(root, files, []), readGraph(root, files, [keepTypeImports])]);
const faults = new Set(files.flatMap((file) => faultsOf(file, values, withTypes)));

for (const fault of faults) console.error(fault);
console.log(`Checked the imports of ${files.length} files: ${faults.size} against the rules.`);
process.exitCode = faults.size > 0 || files.length === 0 ? 1 : 0;
