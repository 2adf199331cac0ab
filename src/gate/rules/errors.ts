/** Errors are retried. They say nothing about the agent, so too many of them leave nothing to conclude from. */
import type { Trial, TrialRequest } from "../../domain/evidence.ts";
import type { Fault, Side, TrialResult } from "../../domain/trial.ts";
import { sumOf } from "../../stats/numbers.ts";
import { mapRecord, type Observation, type Pair, type TaskRecord } from "../../stats/samples.ts";

// These four are judgements. Higher values ride out a flakier provider, and pay for more trials during a real outage.
const MOST_RETRIES = 4;
const ERRORS_IN_A_ROW = 8;
const SPARE_ERRORS = 5;
const MOST_ERROR_SHARE = 0.2;

/** By task. */
export type ErrorCounts = Map<string, Record<Side, number>>;

export function countError(errors: ErrorCounts, task: string, side: Side): void {
  const counts = errors.get(task) ?? { base: 0, head: 0 };
  counts[side]++;
  errors.set(task, counts);
}

export function exceedsErrorShare(errors: number, trials: number): boolean {
  return errors > SPARE_ERRORS + MOST_ERROR_SHARE * trials;
}

/** An error that is known to be no side's: the money ran out, replay failed, or base met the same outage. */
export function isBlameless({ fault }: TrialResult): boolean {
  return fault !== undefined && ["allowance", "replay", "outage"].includes(fault.kind);
}

/** This and `endsInOutage` hold for every strategy that retries, and not only for the gate. */
export function mayRetry({ retries = 0 }: Pick<TrialRequest, "retries">): boolean {
  return retries < MOST_RETRIES;
}

/** Whether the latest of these results are nothing but errors. */
export function endsInOutage(results: readonly TrialResult[]): boolean {
  const latest = results.filter((result) => !isBlameless(result)).slice(-ERRORS_IN_A_ROW);
  return latest.length === ERRORS_IN_A_ROW && latest.every(({ outcome }) => outcome === "error");
}

export function hasTooManyErrors(trials: readonly Trial[]): boolean {
  const counted: TrialResult[] = [];
  for (const { request, result } of trials) {
    if (!request || !result) continue;
    if (result.outcome === "error" && !mayRetry(request)) return true;
    if (!isBlameless(result)) counted.push(result);
  }
  const errors = sumOf(counted, ({ outcome }) => Number(outcome === "error"));
  return errors > 0 && (endsInOutage(counted) || exceedsErrorShare(errors, counted.length));
}

export function lastFault(trials: readonly Trial[]): Fault | undefined {
  return trials.findLast(({ request, result }) => request && result?.outcome === "error")?.result?.fault;
}

/** The records as they would be had each error been a failure, and not been retried. Nothing where there was none. */
export function withErrorsAsFailures(records: readonly TaskRecord[]): TaskRecord[] | undefined {
  const erred = (trial: Observation): boolean => trial.erred === true;
  const eitherErred = ({ base, head }: Pair): boolean => erred(base) || erred(head);
  const hasErred = ({ stored, fresh, head, pairs }: TaskRecord): boolean =>
    stored.some(erred) || fresh.some(erred) || head.some(erred) || pairs.some(eitherErred);
  if (!records.some(hasErred)) return undefined;
  const failure = (trial: Observation): Observation => ({
    ...trial,
    outcome: "failed",
    score: 0,
    credit: trial.credit && 0,
  });
  return records.map((record) => mapRecord(record, (trial) => (trial.erred ? failure(trial) : trial)));
}
