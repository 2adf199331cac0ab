/** What a verdict would take. Both sides are built, since that says which stored trials count, and no model is called. */
import type { AssessmentRequest } from "../domain/assessment.ts";
import type { Exam } from "../domain/exam.ts";
import type { Limits } from "../domain/policy/limits.ts";
import { type Measures, SIDES } from "../domain/trial.ts";
import type { CostEstimate, Forecast } from "../domain/verdict.ts";
import { estimateOf } from "../gate/decide.ts";
import { addEstimates } from "../gate/estimate.ts";
import type { GitRepository } from "../git/repository.ts";
import type { JobScope } from "../jobs/run-job.ts";
import { meanOf } from "../stats/numbers.ts";
import { isGradedRecord, meanMeasuresOf } from "../store/trials.ts";
import { CommitError, InputError } from "../util/errors.ts";
import { type Comparison, peekEarlierTrials } from "./comparison-trials.ts";
import { evidenceReader } from "./evidence.ts";
import { planOf } from "./plan.ts";
import { buildTargets, comparisonsOf } from "./targets.ts";

/**
 * With nothing measured, a trial is taken to use this share of its limits. It is a judgement: teams set a limit a few
 * times above what they expect, and the default limits then give about what a trial of Terminal-Bench takes.
 */
const SHARE_OF_LIMITS = 0.2;
/** From the best ground for an estimate to the worst. */
const BASES: Forecast["basis"][] = ["history", "repository", "limits"];

/** `ownPolicies` is false where the exam was handed in, and describes both sides' agent. */
export async function forecast(
  scope: JobScope,
  git: GitRepository,
  request: AssessmentRequest,
  { exam, ownPolicies }: { exam: Exam; ownPolicies: boolean },
): Promise<Forecast> {
  const { policy } = exam;
  if (policy.runner === "external")
    throw new InputError("With `runner: external` the workflow chooses the trials, so Benchgate cannot estimate them.");
  const plan = await planOf(git, request, exam, ownPolicies);
  if ("problems" in plan) throw new InputError(plan.problems);
  const built = await buildTargets(scope, git, plan, request, policy);
  for (const { builds } of built) {
    const side = SIDES.find((side) => !builds[side].digest);
    if (side) throw new CommitError(`There is nothing to estimate, since ${side} does not build:\n${builds[side].log}`);
  }

  const comparisons = comparisonsOf(scope, git, built, request, policy);
  const all = await Promise.all(comparisons.map((comparison) => forecastOne(scope, comparison, policy.limits)));
  const estimate = addEstimates(all.map((each) => each.estimate));
  const { usd, trials, minutes } = policy.budget;
  return {
    estimate: { usd: 0, minutes: 0, ...estimate },
    ...(comparisons.some(({ replay }) => replay) && { ifReplayed: addEstimates(all.map((each) => each.ifReplayed)) }),
    basis: BASES.findLast((basis) => all.some((each) => each.basis === basis)) ?? "history",
    slots: scope.dispatcher.workers.slots(),
    budget: policy.budget,
    withinBudget: (estimate.usd ?? 0) <= usd && estimate.trials <= trials && (estimate.minutes ?? 0) <= minutes,
  };
}

async function forecastOne(
  { store, account, dispatcher }: JobScope,
  comparison: Comparison,
  limits: Limits,
): Promise<Record<"estimate" | "ifReplayed", CostEstimate> & Pick<Forecast, "basis">> {
  const trials = await peekEarlierTrials(store.db, account.repository, comparison);
  const hasModel = SIDES.some((side) => comparison.contenders[side].model);
  const lately = hasModel ? await meanMeasuresOf(store.db, account.repository) : {};
  const byLimits: Measures = {
    ...(hasModel && { costUsd: SHARE_OF_LIMITS * limits.usd }),
    durationS: SHARE_OF_LIMITS * meanOf(comparison.tasks, ({ spec }) => spec.timeout),
  };
  const evidence = {
    ...evidenceReader(store.blobs, comparison, trials, 0)(trials),
    slots: dispatcher.workers.slots(),
    assumed: { ...byLimits, ...lately },
  };
  return {
    estimate: estimateOf({ ...evidence, replay: false }),
    ifReplayed: estimateOf(evidence),
    basis: trials.some(isGradedRecord) ? "history" : lately.durationS === undefined ? "limits" : "repository",
  };
}
