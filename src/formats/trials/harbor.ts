/** A trial's `result.json` from a Harbor job. */
import { z } from "zod";
import type { Outcome } from "../../domain/trial.ts";
import { shaped, type Take, totalOf } from "./source.ts";

/** Exceptions that are the agent's doing. After one the verifier still decides, and any other makes the trial an error. */
const AGENT_FAULTS = new Set([
  "AgentTimeoutError",
  "NonZeroAgentExitCodeError",
  "ContextWindowExceededError",
  "ContextLengthExceededError",
  "OutputTokenExceededError",
  "OutputLengthExceededError",
  "AgentSafetyRefusalError",
  "ContentPolicyViolationError",
  "VerifierTimeoutError",
]);

const amount = z.number().nonnegative().nullish();

const stepSchema = z.object({
  agent_result: z.object({ n_input_tokens: amount, n_output_tokens: amount, cost_usd: amount }).nullish(),
  exception_info: z.object({ exception_type: z.string() }).nullish(),
  agent_execution: z.object({ started_at: z.string().nullish(), finished_at: z.string().nullish() }).nullish(),
});

const trialSchema = stepSchema.extend({
  task_name: z.string(),
  agent_info: z.object({
    name: z.string(),
    model_info: z.object({ name: z.string(), provider: z.string().nullish() }).nullish(),
  }),
  verifier_result: z.object({ rewards: z.record(z.string(), z.number()).nullish() }).nullish(),
  step_results: z.array(stepSchema).nullish(),
});

export const HARBOR_KEYS = Object.keys(trialSchema.shape);

export function takeHarborTrial(file: string, value: unknown, take: Take): void {
  const trial = shaped(file, "result", trialSchema, value);
  const steps = trial.agent_result ? [trial] : (trial.step_results ?? [trial]);
  const seconds = steps.map(({ agent_execution: span }) => {
    const elapsed = Date.parse(span?.finished_at ?? "") - Date.parse(span?.started_at ?? "");
    return elapsed >= 0 ? elapsed / 1000 : undefined;
  });
  const measures = {
    tokens: totalOf(steps.flatMap(({ agent_result: used }) => [used?.n_input_tokens, used?.n_output_tokens])),
    costUsd: totalOf(steps.map((step) => step.agent_result?.cost_usd)),
    durationS: totalOf(seconds),
  };
  const { name, model_info: model } = trial.agent_info;
  const models = model ? [model.name, ...(model.provider ? [`${model.provider}/${model.name}`] : [])] : [];
  const agent = model ? `${name}/${model.name}` : name;
  take({ agent, task: trial.task_name, outcome: outcomeOf(trial), measures }, [name, ...models]);
}

function outcomeOf(trial: z.infer<typeof trialSchema>): Outcome {
  const exceptions = [trial, ...(trial.step_results ?? [])].flatMap(
    (step) => step.exception_info?.exception_type ?? [],
  );
  if (exceptions.some((type) => !AGENT_FAULTS.has(type))) return "error";
  const rewards = trial.verifier_result?.rewards ?? {};
  const scores = rewards.reward === undefined ? Object.values(rewards) : [rewards.reward];
  if (scores.length === 0) return exceptions.length > 0 ? "failed" : "error";
  return scores.every((score) => score >= 1) ? "passed" : "failed";
}
