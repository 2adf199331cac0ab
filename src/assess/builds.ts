import type { Agent } from "../domain/agent.ts";
import type { JobResult } from "../domain/desk.ts";
import { type Digest, digestOfValue } from "../domain/digest.ts";
import { type BuildResult, type BuildSpec, TRIAL_FORMAT } from "../domain/job.ts";
import type { Limits } from "../domain/limits.ts";
import { InputError } from "../domain/problem.ts";
import { sourceOf } from "../services/git/source.ts";
import { recordJob } from "../services/store/jobs.ts";
import { seeThrough } from "./jobs.ts";
import { type Run, unlessAborted } from "./workbench.ts";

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
    if (!(error instanceof InputError)) throw error;
    return { outcome: "failed", log: error.message, deniedHosts: [] };
  }
  const inputs = { repository, source, agent: { path: agent.path, build: agent.build } };
  const id = `build-${digestOfValue({ ...inputs, host: { ...run.host, providers: {} }, TRIAL_FORMAT, after })}`;
  const spec: BuildSpec = { kind: "build", ...inputs, limits };
  const reuses = (result: JobResult): boolean =>
    result.kind === "build" && result.outcome === "built" && store.blobs.has(result.build.digest);

  const result = await exclusive(id, run.signal, () =>
    seeThrough(run, { id, kind: "build", reuses, record: () => recordJob(store.db, id, run.account, spec) }),
  );
  if (result?.kind !== "build") throw new Error(`Job ${id} did not end in a build`);
  return result;
}
