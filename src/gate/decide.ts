/**
 * The gate: trials so far in, the next trials or a finding out.
 *
 * Trials run in rounds, and a round counts only once all of it has finished. So the order in which trials finish,
 * where failures are slow and replays are quick, cannot sway a verdict.
 */
import type { Course, Decision, Evidence, Trial, TrialRequest } from "../domain/evidence.ts";
import type { Side } from "../domain/trial.ts";
import type { Finding, GateReason } from "../domain/verdict.ts";
import { tooManyErrors } from "./errors.ts";
import { findingOf } from "./finding.ts";
import { fixedStep } from "./fixed.ts";
import { followUps } from "./follow-ups.ts";
import { freshOnly, recordsOf, type TaskRecord, withStored } from "./ledger.ts";
import { type Ruling, rulingOf, type Step } from "./ruling.ts";

type Move = { course: Course; records: readonly TaskRecord[] } & ({ ruling: Ruling } | { requests: TrialRequest[] });

const START: Course = { confirming: false, storedAside: false };

export function decide(given: Evidence): Decision {
  const evidence = withoutQuarantined(given);
  const move = moveOf(evidence);
  if ("ruling" in move) return { kind: "done", finding: explain(evidence, move.ruling, move) };
  return { kind: "run", requests: move.requests };
}

function withoutQuarantined(evidence: Evidence): Evidence {
  const quarantine = new Set(evidence.rules.quarantine);
  if (quarantine.size === 0) return evidence;
  const tasks = evidence.tasks.filter(({ name }) => !quarantine.has(name));
  return { ...evidence, tasks, trials: evidence.trials.filter(({ task }) => !quarantine.has(task)) };
}

function moveOf(evidence: Evidence): Move {
  const { tasks, trials, rules, left } = evidence;
  const last = trials.findLast((trial) => trial.request)?.request;
  const course = last?.course ?? START;
  const owed = followUps(trials, course.confirming);
  const pending = trials.filter((trial) => !trial.result).length;
  const unfinished = pending + owed.length > 0;
  const records = recordsOf(tasks, unfinished ? finishedRounds(trials, owed) : trials);
  const outage = tooManyErrors(trials);
  if (outage) return { course, records: recordsOf(tasks, trials), ruling: { verdict: "error", reasons: [outage] } };

  const ranOut = left && (["usd", "trials", "minutes"] as const).find((unit) => left[unit] <= 0);
  if (unfinished && !ranOut) return { course, records, requests: owed };
  const step: Step = fixedStep(records, rules, evidence.repeats ?? 5, course.confirming);
  if ("ruling" in step) return { ...step, records };
  if (!ranOut) return { ...step, records };
  const lacking: GateReason = { kind: "too-little-evidence", ranOut };
  return { course, records: recordsOf(tasks, trials), ruling: rulingOf(step.standing, rules, lacking) };
}

function finishedRounds(trials: readonly Trial[], owed: readonly TrialRequest[]): Trial[] {
  let open = Number.POSITIVE_INFINITY;
  for (const { round } of owed) open = Math.min(open, round);
  for (const { request, result } of trials) if (request && !result) open = Math.min(open, request.round);
  return trials.filter(({ request }) => !request || request.round < open);
}

function explain({ tasks, trials, rules }: Evidence, ruling: Ruling, { course, records }: Move): Finding {
  const errors = new Map<string, Record<Side, number>>();
  const differences = new Map<string, string>();
  for (const { side, task, request, result } of trials) {
    if (request && result?.outcome === "error") {
      const counts = errors.get(task) ?? { base: 0, head: 0 };
      errors.set(task, { ...counts, [side]: counts[side] + 1 });
    }
    const difference = side === "head" && request && result?.replayed?.difference;
    if (difference && !differences.has(task)) differences.set(task, difference);
  }
  const view = course.storedAside ? freshOnly : withStored;
  return findingOf(ruling, { design: "fixed", rules, tasks, records, view, errors, differences, trace: [] });
}
