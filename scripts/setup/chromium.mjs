import { withLock } from "./cache.mjs";
import { Interrupted, isExecutable, say, step, which } from "./command.mjs";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MAC_APPLICATIONS = ["Chromium", "Google Chrome"].map((app) => `/Applications/${app}.app/Contents/MacOS/${app}`);

function find(env) {
  return NAMES.map((name) => which(name, env)).find(Boolean) ?? MAC_APPLICATIONS.find(isExecutable);
}

async function installFromDebian(env) {
  if (find(env)) return;
  say("Installing Chromium with apt-get");
  const options = { env: { ...env, DEBIAN_FRONTEND: "noninteractive" } };
  try {
    await step(["apt-get", "update", "-q"], options);
    await step(["apt-get", "install", "-q", "-y", "--no-install-recommends", "chromium"], options);
  } catch (error) {
    if (error instanceof Interrupted) throw error;
    say(error.message);
  }
}

/** Gives the path of the browser that the tests of the web pages drive. */
export async function ensureChromium(env, isRoot = process.getuid?.() === 0) {
  if (env.CHROMIUM) {
    const named = isExecutable(env.CHROMIUM) ? env.CHROMIUM : which(env.CHROMIUM, env);
    if (named) return named;
    throw new Error(`CHROMIUM names ${env.CHROMIUM}, which is not a program. Correct it or unset it.`);
  }
  if (!find(env) && isRoot && which("apt-get", env)) await withLock("chromium", env, () => installFromDebian(env));
  const browser = find(env);
  if (browser) return browser;
  throw new Error(
    "The tests need Chromium or Chrome. Install it (on Debian: sudo apt-get install chromium), " +
      "or set CHROMIUM to its path. `npm run test:unit` needs no browser.",
  );
}
