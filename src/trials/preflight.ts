/** What a worker is asked before any trial. */
import { randomUUID } from "node:crypto";
import type { ProbeSpec, SurveySpec } from "../domain/job.ts";
import type { JobResult } from "../domain/job-protocol.ts";
import type { Task } from "../domain/task.ts";
import type { ModelVersion } from "../domain/trial.ts";
import { seeThrough } from "../jobs/run-job.ts";
import { recordJob } from "../store/jobs.ts";
import { PermanentError } from "../util/errors.ts";
import type { Run } from "./context.ts";

function askWorker(run: Run, spec: SurveySpec | ProbeSpec): Promise<JobResult | undefined> {
  const id = `${spec.kind}-${randomUUID()}`;
  const record = (): Promise<number> => recordJob(run.bench.store.db, id, run.account, spec);
  return seeThrough(run, { id, kind: spec.kind, reuses: () => true, record });
}

/**
 * Throws, naming each task that a worker cannot run, so that nothing is spent on a suite that cannot be finished.
 * Otherwise it gives the most that one call to the judge can cost, since only a worker knows the prices.
 */
export async function survey(run: Run, all: Task[], judge: string | undefined): Promise<{ judgeUsd?: number }> {
  const lengthOf = ({ spec }: Task): number => [...spec.prompts, spec.rubric].join().length;
  const [longest] = all.filter(({ spec }) => spec.rubric).sort((a, b) => lengthOf(b) - lengthOf(a));
  const tasks = all.filter(({ spec }) => spec.needs.length > 0 || spec.harbor);
  const grading = judge && longest ? { judge, task: longest.spec } : undefined;
  if (tasks.length === 0 && !grading) return {};
  const result = await askWorker(run, { kind: "survey", tasks, grading });
  if (result?.kind !== "survey") return {};
  if (result.unmet.length === 0) return result;
  const mend = "Give the worker what they need, or leave them out with `tasks.exclude` in the policy.";
  throw new PermanentError(["The worker cannot run these tasks:", ...new Set(result.unmet), mend].join("\n"));
}

/** Which versions answer now, where `earlier` ones did. It costs a few tokens for each. */
export async function liveVersions(run: Run, earlier: ModelVersion[]): Promise<ModelVersion[]> {
  if (earlier.length === 0) return [];
  const result = await askWorker(run, { kind: "probe", models: earlier });
  if (result?.kind !== "probe") throw new Error("A probe ended in another kind of result");
  if (result.problem)
    throw new PermanentError(`Stored trials cannot be used until their model's version is known. ${result.problem}`);
  return result.versions;
}
