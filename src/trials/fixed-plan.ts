/** The strategy that runs a list of trials which was fixed beforehand, by the gate's rules on errors. */

import type { Experiment } from "../domain/experiment.ts";
import { endsInOutage, mayRetry } from "../gate/rules/errors.ts";
import { armDidNotStart } from "../report/commands/experiment.ts";
import type { Store } from "../store/store.ts";
import type { TrialRecord } from "../store/trials.ts";
import { isGradedRecord } from "../store/trials.ts";
import { PermanentError } from "../util/errors.ts";
import type { Contender } from "./contender.ts";
import type { PlannedTrial, RunState, Strategy } from "./runner.ts";
import { hasFailedToStart, lastOutputOf } from "./start.ts";

/** Its result is why it stopped early, or nothing once every planned trial is graded. */
export function fixedPlan(
  store: Store,
  contenders: Contender[],
  planned: PlannedTrial[],
): Strategy<Experiment["stopped"]> {
  const keyOf = (contender: string, { task, round }: TrialRecord["request"]): string =>
    JSON.stringify([contender, task, round]);
  /** The trials that finished in this run. Errors of an earlier run are not held against this one. */
  const results: TrialRecord[] = [];
  let isFirst = true;

  /** When one contender's provider is down, the others' trials would have nothing to be compared with. */
  const isDown = (): boolean =>
    [results, ...contenders.map(({ name }) => results.filter(({ contender }) => contender === name))].some((trials) =>
      endsInOutage(trials.flatMap(({ finished }) => finished?.result ?? [])),
    );

  function stillToRun({ trials, finished }: RunState): PlannedTrial[] {
    if (!isFirst)
      return finished
        .filter((trial) => !isGradedRecord(trial) && mayRetry(trial.request))
        .map(({ contender, request }) => ({ ...request, contender, retries: (request.retries ?? 0) + 1 }));
    isFirst = false;
    const covered = trials.filter((trial) => !trial.finished || isGradedRecord(trial));
    const keys = new Set(covered.map(({ contender, request }) => keyOf(contender, request)));
    return planned.filter((trial) => !keys.has(keyOf(trial.contender, trial)));
  }

  return async (state) => {
    const { trials, finished, inFlight, left } = state;
    results.push(...finished);
    const run = stillToRun(state);
    const isOver = run.length === 0 && trials.every(({ finished }) => finished);
    const stalled = contenders.find((contender) => contender.model && hasFailedToStart(contender, trials, isOver));
    if (stalled) throw new PermanentError(armDidNotStart(stalled.name, await lastOutputOf(store, stalled, trials)));

    if (trials.filter(isGradedRecord).length >= planned.length) return { result: undefined };
    const fault = results.findLast((trial) => !isGradedRecord(trial))?.finished?.result.fault;
    if (finished.some((trial) => !isGradedRecord(trial)) && isDown()) return { result: { by: "errors", fault } };
    if (left.minutes <= 0) return { result: { by: "minutes" } };
    // Trials that are out have been reserved for, so they are waited for even when the budget is used up.
    if (inFlight === 0 && (left.usd <= 0 || left.trials <= 0))
      return { result: { by: left.usd <= 0 ? "usd" : "trials" } };
    return isOver ? { result: { by: "errors", fault } } : { run };
  };
}
