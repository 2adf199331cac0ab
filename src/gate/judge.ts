/** A verdict from trials that were recorded already, by the test for a fixed number of them. */
import type { GateRules } from "../domain/policy/gate-rules.ts";
import { type RecordedTrial, SIDES, type Side } from "../domain/trial.ts";
import type { Finding } from "../domain/verdict.ts";
import { sumOf } from "../stats/numbers.ts";
import { emptyRecord, freshOnly, type Observation, type TaskRecord } from "../stats/samples.ts";
import { untestedTimes } from "../stats/scorecard-trials.ts";
import { findingOf } from "./finding.ts";
import { fixedRuling } from "./fixed.ts";
import { countError, exceedsErrorShare } from "./rules/errors.ts";
import type { Ruling } from "./ruling.ts";

const TOO_MANY_ERRORS: Ruling = { verdict: "error", reasons: [{ kind: "too-many-errors" }] };
const FAILURE: Observation = { outcome: "failed", measures: {} };

export function judgeTrials(trials: Record<Side, readonly RecordedTrial[]>, rules: GateRules): Finding {
  const quarantine = new Set(rules.quarantine);
  const byTask = new Map<string, TaskRecord>();
  const errors = new Map<string, Record<Side, number>>();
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
  const spoiled = SIDES.some((side) => {
    const count = sumOf([...errors.values()], (counts) => counts[side]);
    const graded = sumOf(records, (record) => freshOnly(record)[side].length);
    return exceedsErrorShare(count, count + graded) || (count > 0 && graded === 0);
  });
  const ruling = spoiled ? TOO_MANY_ERRORS : fixedRuling(records, recounted(records, errors), freshOnly, rules);
  const basis = { rules, tasks: records, records, view: freshOnly, errors, differences: new Map(), trace: [] };
  const finding = findingOf(ruling, { ...basis, design: "fixed" });
  return { ...finding, scorecard: [...finding.scorecard, ...untestedTimes(records.map(freshOnly))] };
}

/** Recorded errors were not retried, and another tool may log an agent's crash as one. So each is one more failure. */
function recounted(
  records: readonly TaskRecord[],
  errors: ReadonlyMap<string, Record<Side, number>>,
): TaskRecord[] | undefined {
  if (errors.size === 0) return undefined;
  return records.map((record) => {
    const failures = (side: Side): Observation[] => Array(errors.get(record.name)?.[side] ?? 0).fill(FAILURE);
    return { ...record, fresh: record.fresh.concat(failures("base")), head: record.head.concat(failures("head")) };
  });
}
