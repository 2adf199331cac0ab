/**
 * What the gate does next, without the figures that explain it.
 *
 * Trials run in rounds, and a round counts only once all of it has finished. So the order in which trials finish,
 * where failures are slow and replays are quick, cannot sway a verdict.
 */
import type { Evidence, GateState, Trial, TrialRequest } from "../domain/evidence.ts";
import { recordsOf, type TaskRecord } from "../stats/samples.ts";
import { fixedStep } from "./fixed.ts";
import { followUps } from "./follow-ups.ts";
import { tooManyErrors } from "./rules/errors.ts";
import { NOTHING_ESTABLISHED, type Ruling, rulingOf } from "./ruling.ts";
import { sequentialStep } from "./sequential/look.ts";
import { trustOf } from "./trust.ts";

/** `records` is there where every trial was sorted already. */
export type Move = { course: GateState; records?: TaskRecord[] } & ({ ruling: Ruling } | { requests: TrialRequest[] });

const START: GateState = { confirming: false, storedAside: false };

export function withoutQuarantined(evidence: Evidence): Evidence {
  const quarantine = new Set(evidence.rules.quarantine);
  if (quarantine.size === 0) return evidence;
  const tasks = evidence.tasks.filter(({ name }) => !quarantine.has(name));
  return { ...evidence, tasks, trials: evidence.trials.filter(({ task }) => !quarantine.has(task)) };
}

export function nextMove(evidence: Evidence): Move {
  const { tasks, trials, rules, left, repeats } = evidence;
  const { course = START, round = -1 } = trials.findLast((trial) => trial.request)?.request ?? {};
  if (tasks.length === 0)
    return { course, ruling: rulingOf(NOTHING_ESTABLISHED, rules, { kind: "too-little-evidence" }) };
  const outage = tooManyErrors(trials);
  if (outage) return { course, ruling: { verdict: "error", reasons: [outage] } };

  const ranOut = left && (["usd", "trials", "minutes"] as const).find((unit) => left[unit] <= 0);
  const owed = followUps(trials, round, course);
  const unfinished = owed.length > 0 || trials.some((trial) => !trial.result);
  if (unfinished && !ranOut) return { course, requests: owed };

  const counted = unfinished ? finishedRounds(trials, owed) : trials;
  const records = recordsOf(tasks, counted, trustOf({ ...evidence, trials: counted }, course));
  const step =
    repeats === undefined
      ? sequentialStep({ ...evidence, trials: counted }, records, round + 1, course)
      : fixedStep(records, rules, repeats, course.confirming);
  if ("ruling" in step || !ranOut) return step.course.uncoupled === course.uncoupled ? { ...step, records } : step;
  return { course, ruling: rulingOf(step.standing, rules, { kind: "too-little-evidence", ranOut }) };
}

function finishedRounds(trials: readonly Trial[], owed: readonly TrialRequest[]): Trial[] {
  let open = Number.POSITIVE_INFINITY;
  for (const { round } of owed) open = Math.min(open, round);
  for (const { request, result } of trials) if (request && !result) open = Math.min(open, request.round);
  return trials.filter(({ request }) => !request || request.round < open);
}
