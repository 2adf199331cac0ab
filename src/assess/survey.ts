import { randomUUID } from "node:crypto";
import { InputError } from "../domain/problem.ts";
import type { Task } from "../domain/task.ts";
import { recordJob } from "../services/store/jobs.ts";
import { seeThrough } from "./jobs.ts";
import type { Run } from "./workbench.ts";

/** Throws, naming each task that a worker cannot run, so that nothing is spent on a suite that cannot be finished. */
export async function refuseUnrunnable(run: Run, all: Task[]): Promise<void> {
  const tasks = all.filter(({ spec }) => spec.needs.length > 0 || spec.harbor);
  if (tasks.length === 0) return;
  const id = `survey-${randomUUID()}`;
  const record = (): Promise<number> => recordJob(run.bench.store.db, id, run.account, { kind: "survey", tasks });
  const result = await seeThrough(run, { id, kind: "survey", reuses: () => true, record });
  if (result?.kind !== "survey" || result.unmet.length === 0) return;
  const mend = "Give the worker what they need, or leave them out with `tasks.exclude` in the policy.";
  throw new InputError(["The worker cannot run these tasks:", ...new Set(result.unmet), mend].join("\n"));
}
