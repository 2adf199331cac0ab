/**
 * Trials run in rounds, and a round counts only once all of it has finished. Failures are often slow and replays are
 * quick, so the order in which trials finish could otherwise sway a verdict.
 */
import type { Evidence, GateState, Trial, TrialRequest } from "../domain/evidence.ts";
import { recordsOf } from "../stats/samples.ts";
import { shortfallOf } from "./budget.ts";
import { fixedStep } from "./fixed.ts";
import { followUps } from "./follow-ups.ts";
import { replayValidity } from "./replay.ts";
import { hasTooManyErrors, lastFault } from "./rules/errors.ts";
import { errorRuling, type GateStep, rulingOf } from "./ruling.ts";
import { sequentialStep } from "./sequential/look.ts";

const FIRST_STATE: GateState = { confirming: false, storedAside: false };

/** `evidence` holds only trials that belong to a round, in the order of their rounds. */
export function stepOfRounds(evidence: Evidence): GateStep {
  const { tasks, trials, rules, left, repeats } = evidence;
  const { course: state = FIRST_STATE, round = -1 } = trials.findLast((trial) => trial.request)?.request ?? {};
  if (tasks.length === 0) return { state, ruling: rulingOf({}, rules, { kind: "too-little-evidence" }) };
  if (hasTooManyErrors(trials))
    return { state, ruling: errorRuling({ kind: "too-many-errors", fault: lastFault(trials) }) };

  // The current round comes first, for as long as there is budget to finish it.
  const ranOut = left && (["usd", "trials", "minutes"] as const).find((unit) => left[unit] <= 0);
  const owed = followUps(trials, round, state);
  const unfinished = owed.length > 0 || trials.some((trial) => !trial.result);
  if (unfinished && !ranOut) return { state, requests: owed };

  const counted = unfinished ? { ...evidence, trials: finishedRounds(trials, owed) } : evidence;
  const records = recordsOf(counted, replayValidity(counted, state));
  const step =
    repeats === undefined
      ? sequentialStep(counted, records, state)
      : fixedStep(records, rules, repeats, state.confirming);
  // The next round cannot be paid for. What is established may still block, but nothing passes.
  if ("requests" in step && ranOut)
    return { state, ruling: rulingOf(step.established ?? {}, rules, { kind: "too-little-evidence", ranOut }) };
  const shortfall =
    "requests" in step && repeats === undefined && shortfallOf(evidence, records, step.state, step.requests);
  if (shortfall) return { state: step.state, ruling: rulingOf(step.established ?? {}, rules, shortfall) };
  // If the step gave up replay, the records hold pairs that no longer count.
  return step.state.uncoupled === state.uncoupled ? { ...step, records } : step;
}

function finishedRounds(trials: readonly Trial[], owed: readonly TrialRequest[]): Trial[] {
  let open = Number.POSITIVE_INFINITY;
  for (const { round } of owed) open = Math.min(open, round);
  for (const { request, result } of trials) if (request && !result) open = Math.min(open, request.round);
  return trials.filter(({ request }) => !request || request.round < open);
}
