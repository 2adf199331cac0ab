import { type BuildResult, type BuildSpec, TRIAL_FORMAT } from "../domain/job.ts";
import type { JobResult } from "../domain/job-protocol.ts";
import type { Agent } from "../domain/policy/agent.ts";
import type { Limits } from "../domain/policy/limits.ts";
import { sourceOf } from "../git/source.ts";
import { seeThrough } from "../jobs/run-job.ts";
import { recordJob } from "../store/jobs.ts";
import { unlessAborted } from "../util/abort.ts";
import { type Digest, digestOfValue } from "../util/digest.ts";
import { CommitError } from "../util/errors.ts";
import type { Run } from "./context.ts";

export interface BuildOrder {
  commit: string;
  /** The commit that sets the exam. */
  exam?: string;
  agent: Agent;
  /** The folders that hold answers. */
  suites: string[];
  limits: Limits;
  /** Asks for a further build of the same source, made later than the build with this digest. */
  after?: Digest;
}

/** The build of a commit. The same source is built once, however many assessments want it; only a failure is retried. */
export async function buildOf(run: Run, order: BuildOrder): Promise<BuildResult> {
  const { commit, exam, agent, suites, limits, after } = order;
  const { store, repositoryOf, exclusive } = run.bench;
  const { repository } = run.account;
  let source: Digest;
  try {
    const packed = await unlessAborted(run.signal, () =>
      sourceOf(repositoryOf(repository), commit, suites, agent, exam),
    );
    source = await store.blobs.put(packed);
  } catch (error) {
    if (!(error instanceof CommitError)) throw error;
    return { outcome: "failed", log: error.message, deniedHosts: [] };
  }
  const inputs = { repository, source, agent: { path: agent.path, build: agent.build } };
  const id = `build-${digestOfValue({ ...inputs, host: { ...run.host, providers: {} }, TRIAL_FORMAT, after })}`;
  const spec: BuildSpec = { kind: "build", ...inputs, limits };
  const reuses = (result: JobResult): boolean =>
    result.kind === "build" && result.outcome === "built" && store.blobs.has(result.build.digest);

  const result = await exclusive(
    id,
    () => seeThrough(run, { id, kind: "build", reuses, record: () => recordJob(store.db, id, run.account, spec) }),
    run.signal,
  );
  if (result?.kind !== "build") throw new Error(`Job ${id} did not end in a build`);
  return result;
}
