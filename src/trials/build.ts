/** The one way in which a commit is built, for an assessment, an experiment, the label or `doctor`. */

import { TRIAL_FORMAT } from "../domain/job.ts";
import type { Agent } from "../domain/policy/agent.ts";
import type { Limits } from "../domain/policy/limits.ts";
import type { GitRepository } from "../git/repository.ts";
import { sourceOf } from "../git/source.ts";
import type { JobScope } from "../jobs/run-job.ts";
import { runJob } from "../jobs/run-job.ts";
import { unlessAborted } from "../util/abort.ts";
import type { Digest } from "../util/digest.ts";
import { digestOfValue } from "../util/digest.ts";
import { CommitError } from "../util/errors.ts";

export interface BuildRequest {
  commit: string;
  /** The commit that sets the exam. */
  exam?: string;
  agent: Agent;
  /** The folders that hold answers. They are removed first. */
  suites: string[];
  limits: Limits;
  /** Asks for a further build of the same source, made later than the build with this digest. */
  after?: Digest;
}

export interface CommitBuild {
  /** Absent where the commit does not build. */
  digest?: Digest;
  log: string;
  deniedHosts: string[];
}

/** A build went wrong for a reason that is not the commit's, such as a registry that is down. */
export class BuildFaultError extends Error {}

/** The same source is built once, however many assessments want it. Only a failure is tried again. */
export async function buildCommit(scope: JobScope, git: GitRepository, request: BuildRequest): Promise<CommitBuild> {
  const { commit, exam, agent, suites, limits, after } = request;
  let source: Digest;
  try {
    const tar = await unlessAborted(scope.signal, () => sourceOf(git, commit, suites, agent, exam));
    source = await scope.store.blobs.put(tar);
  } catch (error) {
    if (!(error instanceof CommitError)) throw error;
    return { log: error.message, deniedHosts: [] };
  }
  const inputs = { repository: scope.account.repository, source, agent: { path: agent.path, build: agent.build } };
  const id = `build-${digestOfValue({ ...inputs, host: { ...scope.host, providers: {} }, TRIAL_FORMAT, after })}`;
  const result = await runJob(scope, { kind: "build", ...inputs, limits }, id);
  if (result.outcome === "error") throw new BuildFaultError(result.message);
  const { log, deniedHosts } = result;
  return { digest: result.outcome === "built" ? result.build.digest : undefined, log, deniedHosts };
}
