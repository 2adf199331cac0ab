/** Errors are retried. They say nothing about the agent, so too many of them leave nothing to conclude from. */
import type { Trial } from "../../domain/evidence.ts";
import type { Fault, Side, TrialResult } from "../../domain/trial.ts";
import { mapPair, type Observation, type Pair, type TaskRecord } from "../../stats/samples.ts";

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

export function hasTooManyErrors(trials: readonly Trial[]): boolean {
  let [finished, errors, inARow] = [0, 0, 0];
  for (const { request, result } of trials) {
    if (!request || !result) continue;
    const isError = result.outcome === "error";
    if (isError && (request.retries ?? 0) >= MOST_RETRIES) return true;
    if (isBlameless(result)) continue;
    finished++;
    errors += Number(isError);
    inARow = isError ? inARow + 1 : 0;
  }
  return inARow >= ERRORS_IN_A_ROW || exceedsErrorShare(errors, finished);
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
  const recount = (trial: Observation): Observation => (trial.erred ? { ...trial, outcome: "failed" } : trial);
  return records.map((record) => ({
    ...record,
    stored: record.stored.map(recount),
    fresh: record.fresh.map(recount),
    head: record.head.map(recount),
    pairs: record.pairs.map((pair) => mapPair(pair, recount)),
    interleaved: record.interleaved.map((pair) => mapPair(pair, recount)),
  }));
}
