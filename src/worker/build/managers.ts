/**
 * Package managers, fetched once for each version. A commit chooses only the version: each is installed in a sandbox
 * that holds nothing of the commit, and builds see it read-only.
 */
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { isBerry, type Manager } from "../../project/recipe.ts";
import { cachedTree } from "../cache/cached-tree.ts";
import type { PackageSession } from "../proxy/proxy.ts";
import type { Mount } from "../sandbox/sandbox.ts";
import { BuildFailed, type Steps } from "./steps.ts";

/** A major version or an exact one. It goes into a shell command and a path, so nothing else is let through. */
const VERSION = /^\d{1,4}(\.\d{1,4}\.\d{1,4}(-[\w.-]{1,60})?)?$/;

/** The `bun` package only downloads one of these, from an install script. */
const BUN = `@oven/bun-${process.platform}-${process.arch === "arm64" ? "aarch64" : process.arch}`;
const LINK_BUN = `mkdir -p node_modules/.bin && for name in bun bunx; do ln -sf ../${BUN}/bin/bun node_modules/.bin/$name; done`;

/**
 * Yarn 2 and later refuse a setting that they do not know, so each manager gets only its own. A worker has one Node
 * for all commits, so `engines` stops no install; the first trial shows whether the agent runs on it.
 */
function environmentOf(manager: Manager): Record<string, string> {
  if (manager.name !== "yarn") return { npm_config_engine_strict: "false", pnpm_config_engine_strict: "false" };
  if (!isBerry(manager)) return { YARN_DISABLE_SELF_UPDATE_CHECK: "true", YARN_IGNORE_ENGINES: "true" };
  // Plug'n'Play leaves no folders to pack.
  return { YARN_NODE_LINKER: "node-modules", YARN_ENABLE_TELEMETRY: "0" };
}

/** Installs those that are not cached yet, and gives what a step needs to call them: their folders and settings. */
export async function installManagers(
  managers: Manager[],
  cacheDir: string,
  steps: Steps,
  proxy: PackageSession,
): Promise<{ tools: Mount[]; env: Record<string, string> }> {
  const tools: Mount[] = [];
  for (const manager of managers.filter(({ version }) => version))
    tools.push(await installManager(manager, join(cacheDir, "managers"), steps, proxy));
  return { tools, env: Object.assign({}, ...managers.map(environmentOf)) };
}

async function installManager(manager: Manager, dir: string, steps: Steps, proxy: PackageSession): Promise<Mount> {
  const { name, version = "" } = manager;
  if (!VERSION.test(version)) {
    steps.note(`packageManager in package.json must name an exact version of ${name}, not "${version}".`);
    throw new BuildFailed();
  }
  const at = `/benchgate-tools/${name}`;
  const spec = `${name === "bun" ? BUN : isBerry(manager) ? "@yarnpkg/cli-dist" : name}@${version}`;
  const install = `npm install --prefix . --loglevel error ${spec} >/dev/null`;
  const host = await cachedTree(join(dir, `${name}@${version}-${steps.owner ?? "own"}`), async (files) => {
    await mkdir(files);
    await steps.run({
      mounts: [{ host: files, at, writable: true }],
      proxy,
      script: () => (name === "bun" ? `${install} && ${LINK_BUN}` : install),
    });
  });
  return { host, at };
}
