/** What a worker can do with tasks: run a trial, check a task without an agent, and tell which tasks it cannot run. */
import { join, resolve } from "node:path";
import type { CheckSpec, JobContext, TrialReport, TrialSpec } from "../../domain/job.ts";
import { limitsSchema } from "../../domain/policy/limits.ts";
import type { Task } from "../../domain/task.ts";
import type { BuildResources } from "../build/steps.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { UnmetNeed } from "../sandbox/sandbox.ts";
import { openCache } from "./cache.ts";
import { checkTask } from "./check.ts";
import type { TrialResources } from "./environment.ts";
import { createHarbor } from "./harbor/harbor.ts";
import { runTrial } from "./trial.ts";
import { createCopies } from "./workspace/copies.ts";

/** A trial or a check rejects only when its signal is aborted. Any other fault becomes an `error` outcome. */
export interface TrialExecutor {
  runTrial(spec: TrialSpec, context: JobContext): Promise<TrialReport>;
  checkTask(check: CheckSpec, context: JobContext): Promise<TrialReport>;
  /** For each task that this worker cannot run, its name and why. It runs none of their code. */
  unmetNeeds(tasks: Task[]): Promise<string[]>;
  /** Call it once no trial is running. It leaves the sandbox, the gateway and the package proxy open. */
  close(): Promise<void>;
}

export function createTrialExecutor({ gateway, ...shared }: BuildResources & { gateway: Gateway }): TrialExecutor {
  const cache = openCache(join(resolve(shared.cacheDir), "unpacked"), shared.sandbox.owner);
  const resources = { ...shared, cache, copies: createCopies(), harbor: createHarbor() };
  return {
    runTrial: (spec, context) => runTrial(resources, gateway, spec, context),
    checkTask: (check, context) => checkTask(resources, check, context),
    unmetNeeds: (tasks) => unmetNeeds(resources, tasks),
    close: resources.copies.close,
  };
}

async function unmetNeeds({ sandbox, harbor }: TrialResources, tasks: Task[]): Promise<string[]> {
  const limits = limitsSchema.parse({});
  const unmet: string[] = [];
  for (const { name, spec } of tasks) {
    try {
      if (spec.harbor) await harbor.engineFor(spec.harbor);
      else if (spec.needs.length) await (await sandbox.open({ mounts: [], limits, needs: spec.needs })).close();
    } catch (error) {
      if (!(error instanceof UnmetNeed)) throw error;
      unmet.push(`${name}: ${error.message}`);
    }
  }
  return unmet;
}
