import { join, resolve } from "node:path";
import type { JobContext, TrialReport, TrialSpec } from "../../domain/job.ts";
import type { Task } from "../../domain/task.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { Packages } from "../proxy/proxy.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { openCache } from "./cache.ts";
import { type CheckResult, checkTask, type TaskCheck } from "./check.ts";
import { createHarbor } from "./harbor/harbor.ts";
import { withCheckedInputs } from "./inputs.ts";
import { unmetNeeds } from "./needs.ts";
import { runTrial } from "./trial.ts";
import { createCopies } from "./workspace/copies.ts";

export interface TrialRunnerOptions {
  sandbox: Sandbox;
  gateway: Gateway;
  packages: Packages;
  cacheDir: string;
}

/** Each call rejects only when its signal is aborted. Any other fault is an `error` outcome. */
export interface TrialRunner {
  runTrial(spec: TrialSpec, context: JobContext): Promise<TrialReport>;
  checkTask(check: TaskCheck, context: JobContext): Promise<CheckResult>;
  /** For each task that this worker cannot run, its name and why. It runs nothing of theirs. */
  unmetNeeds(tasks: Task[]): Promise<string[]>;
  /** Call it once no trial is running. It closes none of the options. */
  close(): Promise<void>;
}

export function createTrialRunner({ sandbox, gateway, packages, cacheDir }: TrialRunnerOptions): TrialRunner {
  const workshop = {
    sandbox,
    packages,
    cacheDir,
    cache: openCache(join(resolve(cacheDir), "unpacked")),
    copies: createCopies(),
    harbor: createHarbor(),
  };
  return {
    runTrial: (spec, context) =>
      withCheckedInputs(spec, context, (...checked) => runTrial(workshop, gateway, ...checked)),
    checkTask: (check, context) => checkTask(workshop, check, context),
    unmetNeeds: (tasks) => unmetNeeds(workshop, tasks),
    close: () => workshop.copies.close(),
  };
}
