/**
 * A repeat build beside the same commands run by hand with a warm cache, and how soon a trial starts when its task
 * and its agent each have 200 MB of installed dependencies. By default it builds this repository's eval-agent.
 *
 *   npm run bench:build [-- REPOSITORY AGENT_PATH BUILD_COMMAND]
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { cleanEnvironment } from "../demo/process.ts";
import { settingsFrom } from "../src/cli/settings.ts";
import type { BuildSpec } from "../src/domain/job.ts";
import { policySchema } from "../src/domain/policy/policy.ts";
import { openRepository } from "../src/git/repository.ts";
import { sourceOf } from "../src/git/source.ts";
import { openBlobFolder } from "../src/store/blobs.ts";
import { readSuite } from "../src/suite/suite.ts";
import { packFiles, unpack } from "../src/util/archive.ts";
import type { Digest } from "../src/util/digest.ts";
import type { FileEntry } from "../src/util/files.ts";
import { openExecutor } from "../src/worker/executor.ts";
import { holdTo, percentile, timed } from "./targets.ts";

const ROUNDS = 5;
const OWN_BUILD = "npm ci --ignore-scripts -w eval-agent && npm run build -w eval-agent";

/** 20,000 files of 10 kB in 500 packages, which is the shape of a large `node_modules`. */
const INSTALL = `for p in $(seq 500); do mkdir -p node_modules/p$p && echo {} > node_modules/p$p/package.json &&
  head -c 400000 /dev/urandom | split -b 10000 - node_modules/p$p/; done`;

const [repository = ".", path = "eval-agent", command = OWN_BUILD] = process.argv.slice(2);
const dir = mkdtempSync(join(tmpdir(), "benchgate-bench-"));
const workshop = await openExecutor(settingsFrom({ BENCHGATE_DATA_DIR: dir }));
const blobs = openBlobFolder(join(dir, "blobs"));
const context = { blobs, signal: new AbortController().signal };
const { agent, limits, access } = policySchema.parse({ agent: { run: "date +%s%3N" }, suite: "suite" });

const jsonFile = (path: string, value: object): FileEntry => ({
  path,
  kind: "file",
  content: Buffer.from(JSON.stringify(value)),
});
const median = (values: number[]): number => Math.round(percentile(values, 0.5));

async function build(source: Digest, agent: BuildSpec["agent"]): Promise<Digest> {
  const result = await workshop.runBuild({ kind: "build", repository, source, agent, limits }, context);
  if (result.outcome !== "built") throw new Error(JSON.stringify(result, null, 2));
  return result.build.digest;
}

/** The checkout is not timed, and npm is spared its audit and every look at the registry. */
async function timeByHand(source: Digest): Promise<number> {
  const cwd = join(dir, "checkout");
  rmSync(cwd, { recursive: true, force: true });
  await unpack(await blobs.path(source), cwd);
  const env = {
    ...Object.fromEntries(Object.entries(cleanEnvironment()).filter(([name]) => !name.startsWith("npm_"))),
    npm_config_cache: join(dir, "npm"),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  return timed(() => execa(command, { shell: true, cwd, env, extendEnv: false }));
}

async function repeatBuilds(): Promise<void> {
  const source = await blobs.put(await sourceOf(openRepository(repository), "HEAD", ["suite"], agent));
  const timeOurs = (): Promise<number> => timed(() => build(source, { path, build: command }));
  console.log(`First build: ${median([await timeOurs()])} ms, and ${median([await timeByHand(source)])} ms by hand`);
  const ours: number[] = [];
  const byHand: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await timeOurs());
    byHand.push(await timeByHand(source));
  }
  const name = `Repeat build, ${median(ours)} ms, over ${median(byHand)} ms by hand (medians of ${ROUNDS})`;
  holdTo(name, median(ours) / median(byHand), { atMost: 1.2 }, "x");
}

async function trialStarts(): Promise<void> {
  const dependencies = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`p${at + 1}`, "*"]));
  const source = await blobs.put(packFiles([jsonFile("package.json", { dependencies })]));
  const digest = await build(source, { path: ".", build: INSTALL });
  const spec = { prompt: "Wait.", setup: INSTALL, verify: "test -f node_modules/p500/aa" };
  const [only] = readSuite("suite", [jsonFile("large/task.yml", spec)]);
  if (!only) throw new Error("The task was not read");
  await blobs.put(only.archive);

  const starts: number[] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    const asked = Date.now();
    const trial = { repository, build: digest, agent, task: only.task, limits, access, allowanceUsd: 1, mask: [] };
    const { result, detail } = await workshop.runTrial({ kind: "trial", ...trial }, context);
    if (result.outcome !== "passed") throw new Error(JSON.stringify({ result, detail }, null, 2));
    starts.push(Number(detail.agentOutput) - asked);
  }
  console.log(`First trial, with its set-up and unpacking: starts in ${starts.shift()} ms`);
  holdTo(`Trial start, slowest of the next ${ROUNDS}, back to back`, Math.max(...starts), { atMost: 1000 }, " ms");
}

try {
  await repeatBuilds();
  await trialStarts();
} finally {
  await workshop.close();
  rmSync(dir, { recursive: true, force: true });
}
