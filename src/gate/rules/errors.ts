/** Errors are retried. They say nothing about the agent, so too many of them leave nothing to conclude from. */
import type { Trial } from "../../domain/evidence.ts";
import type { Fault, Side, TrialResult } from "../../domain/trial.ts";
import type { GateReason } from "../../domain/verdict.ts";
import { mapPair, type Observation, type TaskRecord } from "../../stats/samples.ts";

const MOST_RETRIES = 4;
const OUTAGE_RUN = 8;
const SPARE_ERRORS = 5;
const MOST_ERROR_SHARE = 0.2;

export function exceedsErrorShare(errors: number, trials: number): boolean {
  return errors > SPARE_ERRORS + MOST_ERROR_SHARE * trials;
}

/** An error that is known to be no side's: the money ran out, replay failed, or base met the same outage. */
export function isBlameless({ fault }: TrialResult): boolean {
  return fault !== undefined && ["allowance", "replay", "outage"].includes(fault.kind);
}

/** The records as they would be had each error been a failure, and not been retried. Nothing where there was none. */
export function withErrorsAsFailures(records: readonly TaskRecord[]): TaskRecord[] | undefined {
  const erred = (trial: Observation): boolean => trial.erred === true;
  const hasErred = ({ stored, fresh, head, pairs }: TaskRecord): boolean =>
    stored.some(erred) ||
    fresh.some(erred) ||
    head.some(erred) ||
    pairs.some((pair) => erred(pair.base) || erred(pair.head));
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

export function countError(errors: Map<string, Record<Side, number>>, task: string, side: Side): void {
  const counts = errors.get(task) ?? { base: 0, head: 0 };
  counts[side]++;
  errors.set(task, counts);
}

export function tooManyErrors(trials: readonly Trial[]): GateReason | undefined {
  let [finished, errors, run, givenUp] = [0, 0, 0, false];
  for (const { request, result } of trials) {
    if (!request || !result) continue;
    const failed = result.outcome === "error";
    if (failed && (request.retries ?? 0) >= MOST_RETRIES) givenUp = true;
    if (isBlameless(result)) continue;
    finished++;
    errors += Number(failed);
    run = failed ? run + 1 : 0;
  }
  if (!givenUp && run < OUTAGE_RUN && !exceedsErrorShare(errors, finished)) return undefined;
  return { kind: "too-many-errors", fault: lastFault(trials) };
}

export function lastFault(trials: readonly Trial[]): Fault | undefined {
  return trials.findLast(({ request, result }) => request && result?.outcome === "error")?.result?.fault;
}
