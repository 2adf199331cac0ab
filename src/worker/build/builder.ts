/**
 * Builds a commit in three steps, each sandboxed: read its manifests, run its build command, pack the result. Only
 * the second runs the commit's code, and it can write nowhere but its own copy of the source.
 */
import { copyFile, mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { BuildResult, BuildSpec, JobContext } from "../../domain/job.ts";
import { ArchiveError, readTar, unpackBlob } from "../../util/archive.ts";
import { digestOfValue } from "../../util/digest.ts";
import { messageOf } from "../../util/errors.ts";
import { quote } from "../../util/shell.ts";
import type { Packages } from "../proxy/proxy.ts";
import { removeTree } from "../sandbox/folders.ts";
import type { Mount, Sandbox } from "../sandbox/sandbox.ts";
import { scratchFolder } from "../sandbox/scratch.ts";
import { GIT_STAMP, SOURCE_DATE_EPOCH } from "./git-stamp.ts";
import { assertUndamaged, provideAll } from "./managers.ts";
import { warmNpmCache } from "./npm-cache.ts";
import type { PackerInput } from "./packer/main.ts";
import type { BuildPlan } from "./packer/plan.ts";
import { BuildFailed, type BuildStep, createSteps, type Steps } from "./steps.ts";

/** Made by `npm run build`. The path is the same from src/ and from dist/. */
const PACKER = new URL("../../../dist/packer.mjs", import.meta.url);

const ENVIRONMENT = {
  CI: "true",
  NO_COLOR: "1",
  DO_NOT_TRACK: "1",
  /** The source has no `.git` to put hooks in. */
  HUSKY: "0",
  SOURCE_DATE_EPOCH,
};

/** Spares node-gyp a download from a host that is denied, where the sandbox's Node has its headers beside it. */
const NODE_HEADERS = `home=$(dirname "$(dirname "$(command -v node)")")
[ ! -d "$home/include/node" ] || export npm_config_nodedir="$home"; unset home`;

export interface Builder {
  /** Rejects only when `context.signal` is aborted. */
  runBuild(spec: BuildSpec, context: JobContext): Promise<BuildResult>;
}

interface Parts {
  sandbox: Sandbox;
  packages: Packages;
  cacheDir: string;
}

/** One build under way. */
interface Site extends Parts {
  spec: BuildSpec;
  steps: Steps;
  source: Mount;
  /** Holds the packer and what it writes. No code of the commit ever sees it. */
  desk: Mount;
  deniedHosts: string[];
}

export function createBuilder(parts: Parts): Builder {
  return { runBuild: (spec, context) => runBuild(parts, spec, context) };
}

async function runBuild(parts: Parts, spec: BuildSpec, { blobs, signal }: JobContext): Promise<BuildResult> {
  const folder = scratchFolder();
  const steps = createSteps(parts.sandbox, spec.limits, signal);
  const source = { host: join(folder, "source"), at: "/build", writable: true };
  const desk = { host: join(folder, "desk"), at: "/benchgate-packer", writable: true };
  const site: Site = { ...parts, spec, steps, source, desk, deniedHosts: [] };
  const told = (): Pick<BuildResult, "log" | "deniedHosts"> => ({ log: steps.log(), deniedHosts: site.deniedHosts });
  try {
    await unpackBlob(blobs, spec.source, source.host);
    await mkdir(desk.host);
    await copyFile(PACKER, join(desk.host, "packer.mjs"));
    const order: PackerInput = { agent: spec.agent, scopes: parts.packages.scopes };
    await writeFile(join(desk.host, "order.json"), JSON.stringify(order));
    const plan: BuildPlan = JSON.parse(await readFile(await runPacker(site, "plan"), "utf8"));
    if (plan.command.trim()) await runCommand(site, plan);
    const tar = await runPacker(site, "pack");
    // A build that no trial could unpack is the commit's fault now, rather than an error later.
    await readTar(tar, () => undefined);
    return { outcome: "built", build: { digest: await blobs.putFile(tar) }, ...told() };
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof ArchiveError) steps.note(error.message);
    if (error instanceof ArchiveError || error instanceof BuildFailed) return { outcome: "failed", ...told() };
    return { outcome: "error", message: messageOf(error), ...told() };
  } finally {
    // Nobody waits for this. What it leaves goes with the scratch folder.
    removeTree(folder).catch(() => {});
  }
}

/** Resolves to the file that the packer wrote. */
async function runPacker({ steps, source, desk }: Site, verb: "plan" | "pack"): Promise<string> {
  const script: BuildStep["script"] = (pathOf) => `node ${quote(`${pathOf(desk)}/packer.mjs`)} ${verb}`;
  await steps.run({ mounts: [source, desk], script });
  return join(desk.host, verb);
}

async function runCommand(site: Site, plan: BuildPlan): Promise<void> {
  const { command, managers, lock, tarballs, credentials, hints } = plan;
  const { spec, steps, cacheDir } = site;
  const marker = lock && join(cacheDir, "lockfiles", digestOfValue([spec.repository, lock, managers]));
  const session = await site.packages.open(spec.repository, marker ? await firstSeen(marker) : undefined);
  let failure: unknown;
  try {
    const { tools, env } = await provideAll(managers, cacheDir, steps, session);
    steps.note(`$ ${command}`);
    const step: BuildStep = {
      mounts: [site.source],
      prepare: (home) => warmNpmCache(home, tarballs, session),
      script: () => [NODE_HEADERS, GIT_STAMP, ...credentials.map(standIn), command].join("\n"),
      session,
      env: { ...ENVIRONMENT, ...env },
      tools,
    };
    await steps.run(step).finally(() => assertUndamaged(tools));
  } catch (error) {
    failure = error;
    // The registry may have been hiding a new version, so the next try asks it afresh.
    if (marker) await rm(marker, { recursive: true, force: true });
  }
  const outage = session.outage();
  site.deniedHosts = session.deniedHosts();
  await session.close();
  // Even after exit code 0: package managers pass over an optional dependency that they cannot download.
  if (outage) throw new Error(outage);
  if (!failure) return;
  steps.note(hints.join("\n"));
  if (site.deniedHosts.length > 0) steps.note(deniedHint(command, site.deniedHosts));
  throw failure;
}

/** The gateway adds the real credentials. With the variable unset, Yarn stops, and pnpm drops all of `.npmrc`. */
function standIn(variable: string): string {
  return `export ${variable}="\${${variable}:-added-by-the-gateway}"`;
}

function deniedHint(command: string, hosts: string[]): string {
  const allow = `It was denied ${hosts.join(", ")}, which the operator can add to BENCHGATE_BUILD_HOSTS.`;
  const without = command.replace(/\b(npm ci|(npm|pnpm|bun) install)\b/, "$1 --ignore-scripts");
  if (without === command || command.includes("--ignore-scripts")) return allow;
  return `${allow} If an install script asked, and the agent can do without it, set agent.build to:\n  ${without}`;
}

/** Every version that a lockfile names was published by then, so no list of versions fetched since is too old for it. */
async function firstSeen(marker: string): Promise<number> {
  await mkdir(dirname(marker), { recursive: true });
  await writeFile(marker, "", { flag: "wx" }).catch(() => {});
  // Unlike its mtime, a file's ctime cannot be set back.
  return (await stat(marker)).ctimeMs;
}
