/** Made-up results for the trials in flight. They say what to launch and when to stop waiting, and are never evidence. */
import type { Evidence, Trial } from "../domain/evidence.ts";
import { type Measures, NO_SPEND, type Side, type TrialResult } from "../domain/trial.ts";
import { sumOf } from "../stats/numbers.ts";
import { isGraded, passesOf } from "../stats/samples.ts";

/**
 * Head is guessed to do this many standard deviations better than is likely, so that few trials are launched ahead for
 * a round that never comes. Less would save time, and spend more.
 */
const OPTIMISM = 1;
/** Stands for a measure that has no limit. It is finite, so that sums of it still compare. */
const UNLIMITED = 1e15;

/** The trials, with those in flight ending about as their tasks usually do. */
export function guessed({ tasks }: Evidence, trials: readonly Trial[]): Trial[] {
  const inFlight = trials.filter(({ result }) => !result);
  const earlier = new Map<string, TrialResult[]>(inFlight.map(({ task }) => [task, []]));
  for (const { name, history = [] } of tasks) earlier.get(name)?.push(...history);
  for (const trial of trials) if (isGraded(trial)) earlier.get(trial.task)?.push(trial.result);
  // Failures are often slow, and a trial in flight has probably run for longer than any of its round that has ended.
  const longest = new Map<number | undefined, number>();
  for (const { request, result } of trials)
    longest.set(request?.round, Math.max(longest.get(request?.round) ?? 0, result?.measures.durationS ?? 0));
  const rateOf = ({ task, request }: Trial): number => {
    const results = earlier.get(task) ?? [];
    const asLong = results.filter(({ measures }) => (measures.durationS ?? 0) >= (longest.get(request?.round) ?? 0));
    const usual = (passesOf(results) + 0.5) / (results.length + 1);
    return (passesOf(asLong) + usual) / (asLong.length + 1);
  };
  const passing = new Set<Trial>();
  for (const side of ["base", "head"]) {
    const own = inFlight.filter((trial) => trial.side === side).map((trial) => ({ trial, rate: rateOf(trial) }));
    const luck = side === "head" ? OPTIMISM * Math.sqrt(sumOf(own, ({ rate }) => rate * (1 - rate))) : 0;
    const passes = Math.round(sumOf(own, ({ rate }) => rate) + luck);
    for (const { trial } of own.sort((a, b) => b.rate - a.rate).slice(0, passes)) passing.add(trial);
  }
  return trials.map((trial) => {
    if (trial.result) return trial;
    const outcome = passing.has(trial) ? "passed" : "failed";
    const results = earlier.get(trial.task) ?? [];
    const alike = results.findLast((result) => result.outcome === outcome);
    const measures = (alike ?? results.at(-1))?.measures ?? {};
    return ending(trial, { outcome, score: alike?.score, measures, paid: NO_SPEND });
  });
}

/** The trials, with those in flight as good as can be on the side of `winner`, and as bad as can be on the other. */
export function atExtreme({ trials, most }: Evidence, winner: Side): Trial[] {
  const measured = Object.keys(trials.findLast(isGraded)?.result.measures ?? {}) as (keyof Measures)[];
  const measuresOf = (value: (measure: keyof Measures) => number): Measures =>
    Object.fromEntries(measured.map((measure) => [measure, value(measure)]));
  const best: TrialResult = { outcome: "passed", measures: measuresOf(() => 0), paid: NO_SPEND };
  const measures = measuresOf((measure) => most?.[measure] ?? UNLIMITED);
  const worst: TrialResult = { outcome: "failed", ending: "timeout", measures, paid: NO_SPEND };
  return trials.map((trial) => (trial.result ? trial : ending(trial, trial.side === winner ? best : worst)));
}

/** A spread would give each copy a shape of its own in V8, which makes every pass over the trials far slower. */
function ending({ id, side, task, request }: Trial, result: TrialResult): Trial {
  return { id, side, task, request, result };
}
