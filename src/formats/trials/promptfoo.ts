/** promptfoo's `--output`, as JSON or JSON Lines. A test case is a task, and a provider with a prompt is an agent. */
import { createHash } from "node:crypto";
import stringify from "safe-stable-stringify";
import { z } from "zod";
import { shaped, type Take } from "./source.ts";

/** The `failureReason` of a call that went wrong, as opposed to an assertion that failed. */
const CALL_FAILED = 2;
const MAX_NAME = 80;

const amount = z.number().nonnegative().nullish();
const resultSchema = z.object({
  success: z.boolean(),
  failureReason: z.number().nullish(),
  provider: z.object({ id: z.string(), label: z.string().nullish() }),
  prompt: z.object({ label: z.string().nullish() }).nullish(),
  testCase: z.object({
    description: z.string().nullish(),
    vars: z.record(z.string(), z.unknown()).nullish(),
    assert: z.unknown().optional(),
  }),
  response: z.object({ cached: z.boolean().nullish(), tokenUsage: z.object({ total: amount }).nullish() }).nullish(),
  cost: amount,
  latencyMs: amount,
});

export function isPromptfooResult(value: object): boolean {
  return "testCase" in value && "success" in value;
}

export function takePromptfooResult(file: string, value: unknown, take: Take): void {
  const { success, failureReason, provider, prompt, testCase, response, cost, latencyMs } = shaped(
    file,
    "results",
    resultSchema,
    value,
  );
  const outcome = failureReason === CALL_FAILED ? "error" : success ? "passed" : "failed";
  // An answer from promptfoo's cache has no cost or time of its own. A cost of zero means that it knows no price.
  const measures = response?.cached
    ? {}
    : {
        tokens: response?.tokenUsage?.total ?? undefined,
        costUsd: cost || undefined,
        durationS: latencyMs ? latencyMs / 1000 : undefined,
      };
  const agent = provider.label || provider.id;
  const prompts = prompt?.label ? [prompt.label, `${agent}/${prompt.label}`] : [];
  take({ agent, task: taskName(testCase), outcome, measures }, [provider.id, ...prompts]);
}

/** A test's index moves with `--repeat` and its description need not be unique, so its content names it. */
function taskName({ description, vars, assert }: z.infer<typeof resultSchema>["testCase"]): string {
  const hash = createHash("sha256")
    .update(stringify([description, vars, assert]))
    .digest("hex");
  return `${(description || stringify(vars ?? {})).slice(0, MAX_NAME)} #${hash.slice(0, 8)}`;
}
