/** A verdict from trials that were recorded already, by the test for a fixed number of them. */
import type { GateRules } from "../domain/policy/gate-rules.ts";
import { type RecordedTrial, SIDES, type Side } from "../domain/trial.ts";
import type { Finding } from "../domain/verdict.ts";
import { sumOf } from "../stats/numbers.ts";
import { emptyRecord, freshOnly, type Observation, type Sample, type TaskRecord } from "../stats/samples.ts";
import { untestedTimes } from "../stats/scorecard-trials.ts";
import { findingOf } from "./finding.ts";
import { fixedRuling } from "./fixed.ts";
import { countError, type ErrorCounts, exceedsErrorShare } from "./rules/errors.ts";
import { errorRuling } from "./ruling.ts";

const FAILURE: Observation = { outcome: "failed", measures: {} };

export function judgeTrials(trials: Record<Side, readonly RecordedTrial[]>, rules: GateRules): Finding {
  const quarantine = new Set(rules.quarantine);
  const byTask = new Map<string, TaskRecord>();
  const errors: ErrorCounts = new Map();
  for (const side of SIDES)
    for (const trial of trials[side]) {
      const { task, outcome } = trial;
      if (quarantine.has(task)) continue;
      const record = byTask.get(task) ?? emptyRecord(task);
      byTask.set(task, record);
      if (outcome === "error") countError(errors, task, side);
      else record[side === "base" ? "fresh" : "head"].push(trial);
    }
  const records = [...byTask.values()];
  const samples = records.map(freshOnly);
  const hasTooManyErrors = SIDES.some((side) => {
    const count = sumOf([...errors.values()], (counts) => counts[side]);
    const graded = sumOf(samples, (sample) => sample[side].length);
    return exceedsErrorShare(count, count + graded) || (count > 0 && graded === 0);
  });
  const ruling = hasTooManyErrors
    ? errorRuling({ kind: "too-many-errors" })
    : fixedRuling({ records, samples }, recounted(records, errors), rules);
  const finding = findingOf(ruling, { design: "fixed", rules, records, samples, errors });
  return { ...finding, scorecard: [...finding.scorecard, ...untestedTimes(samples)] };
}

/** Recorded errors were not retried, and another tool may log an agent's crash as one. So each is one more failure. */
function recounted(records: readonly TaskRecord[], errors: ErrorCounts): Sample[] | undefined {
  if (errors.size === 0) return undefined;
  return records.map(({ name, fresh, head }) => {
    const failures = (side: Side): Observation[] => Array(errors.get(name)?.[side] ?? 0).fill(FAILURE);
    return { base: fresh.concat(failures("base")), head: head.concat(failures("head")), pairs: [] };
  });
}
