/** Errors are retried. They say nothing about the agent, so too many of them leave nothing to conclude from. */
import type { Trial } from "../domain/evidence.ts";
import type { Side } from "../domain/trial.ts";
import type { GateReason } from "../domain/verdict.ts";

const MOST_RETRIES = 4;
const OUTAGE_RUN = 8;
const SPARE_ERRORS = 5;
const MOST_ERROR_SHARE = 0.2;

export function exceedsErrorShare(errors: number, trials: number): boolean {
  return errors > SPARE_ERRORS + MOST_ERROR_SHARE * trials;
}

export function countError(errors: Map<string, Record<Side, number>>, task: string, side: Side): void {
  const counts = errors.get(task) ?? { base: 0, head: 0 };
  counts[side]++;
  errors.set(task, counts);
}

export function tooManyErrors(trials: readonly Trial[]): GateReason | undefined {
  let [finished, errors, run, givenUp] = [0, 0, 0, false];
  let last: Trial | undefined;
  for (const trial of trials) {
    const { request, result } = trial;
    if (!request || !result) continue;
    const failed = result.outcome === "error";
    if (failed) last = trial;
    if (failed && (request.retries ?? 0) >= MOST_RETRIES) givenUp = true;
    // A trial that was refused for want of money is the budget's doing, and is retried if more is granted.
    if (result.fault?.kind === "allowance") continue;
    finished++;
    errors += Number(failed);
    run = failed ? run + 1 : 0;
  }
  if (!givenUp && run < OUTAGE_RUN && !exceedsErrorShare(errors, finished)) return undefined;
  return { kind: "too-many-errors", fault: last?.result?.fault };
}
