import { TRIAL_FORMAT } from "../domain/job.ts";
import type { Subject } from "../domain/policy/agent.ts";
import type { Policy } from "../domain/policy/policy.ts";
import type { Task } from "../domain/task.ts";
import type { TrialOrder } from "../jobs/spending.ts";
import { type Digest, digestOfValue } from "../util/digest.ts";
import type { Run } from "./context.ts";

/** A build under its conditions. Two contenders with one `key` can use each other's trials. */
export interface Contender {
  key: Digest;
  model?: string;
  orderFor(task: Task): TrialOrder;
}

export function contenderOf(
  { account, host }: Run,
  policy: Policy,
  { agent, model }: Subject,
  build: Digest,
): Contender {
  const { repository } = account;
  const { limits, access, judge, coupling } = policy;
  const urls = modelsOf(policy, model).map((name) => host.providers[providerOf(name)]);
  // How the build was made is left out: its digest already says what came of that.
  const { run, protocol, env, files } = agent;
  const key = digestOfValue({
    TRIAL_FORMAT,
    repository,
    build,
    agent: { run, protocol, env, files },
    model,
    judge,
    access,
    limits: { ...limits, buildMinutes: undefined },
    host: { ...host, providers: urls },
  });
  const shared = { kind: "trial", repository, build, agent, model, limits, access, mask: coupling.mask } as const;
  return { key, model, orderFor: (task) => ({ ...shared, task, judge: task.spec.rubric ? judge : undefined }) };
}

/** Every model that a trial may reach. */
export function modelsOf({ judge, access }: Policy, model: string | undefined): string[] {
  return [model, judge, ...access.models].filter((name) => name !== undefined);
}

export function providerOf(model: string): string {
  return model.slice(0, model.indexOf("/"));
}
