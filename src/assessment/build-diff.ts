/** Builds both sides of a change to learn whether what would run differs. Nothing is published and no trial runs. */
import { setTimeout as sleep } from "node:timers/promises";
import type { BuildDiff, BuildDiffRequest } from "../domain/build-diff.ts";
import type { BuildResult, Host } from "../domain/job.ts";
import { laneOf } from "../domain/job-protocol.ts";
import type { Agent } from "../domain/policy/agent.ts";
import type { Side } from "../domain/trial.ts";
import { filesThatMatter } from "../project/build-noise.ts";
import { readProject } from "../project/workspaces.ts";
import { buildOf } from "../trials/build.ts";
import type { Run, Workbench } from "../trials/context.ts";
import { unlessAborted } from "../util/abort.ts";
import type { Digest } from "../util/digest.ts";
import { messageOf } from "../util/errors.ts";

/** Long enough for workers to find a server that has just started. */
const START_MS = 15_000;
const POLL_MS = 500;
/** Three builds at the most, and as long again in the queue. */
const PATIENCE_IN_BUILDS = 6;
const MAX_FILES = 5;
const MAX_LOG = 3000;

/** Makes one attempt, from the builds that are stored where it can. Rejects only when `signal` is aborted. */
export type DiffBuilds = (request: BuildDiffRequest, signal: AbortSignal) => Promise<BuildDiff>;

export function createBuildDiffer(bench: Workbench): DiffBuilds {
  const startedAt = Date.now();
  const anyHost = (): Host | undefined => bench.dispatcher.fleet.lanes()[0]?.host;
  return async (request, outer) => {
    while (!anyHost() && Date.now() < startedAt + START_MS) await sleep(POLL_MS, undefined, { signal: outer });
    const host = anyHost();
    if (!host) return { kind: "no-worker" };
    const ended = new AbortController();
    const signal = AbortSignal.any([outer, ended.signal]);
    const account = { assessment: request.owner, repository: request.repository, pull: null };
    const run = { bench, account, host, signal };
    try {
      return await unlessAborted(signal, () => Promise.race([diffAll(run, request), giveUp(run, request)]));
    } catch (error) {
      outer.throwIfAborted();
      return { kind: "error", message: messageOf(error) };
    } finally {
      ended.abort();
    }
  };
}

/** Resolves when waiting has become pointless. */
async function giveUp({ bench, host, signal }: Run, { agents, limits }: BuildDiffRequest): Promise<BuildDiff> {
  const deadline = Date.now() + PATIENCE_IN_BUILDS * agents.length * limits.buildMinutes * 60_000;
  while (Date.now() < deadline) {
    await sleep(POLL_MS, undefined, { signal });
    if (bench.dispatcher.fleet.slots(laneOf(host)) === 0) return { kind: "no-worker" };
  }
  return { kind: "error", message: "No worker finished the builds in time." };
}

async function diffAll(run: Run, request: BuildDiffRequest): Promise<BuildDiff> {
  for (const agent of request.agents) {
    const diff = await diffOne(run, request, agent);
    if (diff.kind !== "same") return diff;
  }
  return { kind: "same" };
}

/** One build at a time, so that head's is made between base's two and the clock cannot stand still for base alone. */
async function diffOne(run: Run, request: BuildDiffRequest, agent: Agent): Promise<BuildDiff> {
  const { repository, exam, limits, suites } = request;
  async function build(side: Side, after?: Digest): Promise<BuildResult> {
    const result = await buildOf(run, { commit: request[side], exam, agent, suites: suites[side], limits, after });
    if (result.outcome === "error") throw new Error(result.message);
    return result;
  }
  const failed = (side: Side, { log }: BuildResult): BuildDiff => ({ kind: "failed", side, log: log.slice(-MAX_LOG) });

  const base = await build("base");
  if (base.outcome !== "built") return failed("base", base);
  const head = await build("head");
  if (head.outcome !== "built") return failed("head", head);
  if (base.build.digest === head.build.digest) return { kind: "same" };

  const { blobs } = run.bench.store;
  const files = await filesThatMatter({
    agent,
    project: await readProject(run.bench.repositoryOf(repository).tree(request.head), agent.path),
    base: await blobs.path(base.build.digest),
    head: await blobs.path(head.build.digest),
    async rebuildBase() {
      const rebuilt = await build("base", head.build.digest);
      return rebuilt.outcome === "built" ? blobs.path(rebuilt.build.digest) : undefined;
    },
  });
  return files.length > 0 ? { kind: "different", files: files.slice(0, MAX_FILES) } : { kind: "same" };
}
