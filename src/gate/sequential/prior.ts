/** What to expect of a task, given its trials so far. It places trials and shapes estimates. */
import { passesOf, squaresOf, type TaskRecord } from "../../stats/samples.ts";

/** Kerman's neutral prior for a rate: a third of a pass and a third of a failure. */
const PRIOR = 1 / 3;
/** Until some task has two trials, a suite is taken to lie midway between one that never varies and the prior. */
const USUAL_FLAKINESS = 0.5;

/** The rate to expect after so many passes in so many trials. It is never 0 or 1. */
export function expectedRate(passes: number, trials: number): number {
  return (passes + PRIOR) / (trials + 2 * PRIOR);
}

/** The variance to expect of one more trial, given the sum of the earlier ones and of their squares. */
export function expectedSpread(passes: number, squares: number, trials: number): number {
  const spread = expectedRate(squares, trials) - expectedRate(passes, trials) ** 2;
  return spread * (1 - 1 / (trials + 2 * PRIOR + 1));
}

/**
 * How much the suite's tasks vary, as a multiple of what the prior makes of their trials. On a few trials the prior
 * takes every task for somewhat flaky, even in a suite where none is.
 */
export function flakinessOf(records: readonly TaskRecord[]): number {
  let [seen, expected] = [USUAL_FLAKINESS * PRIOR, PRIOR];
  const all = { passes: 0, trials: 0, spread: 0 };
  for (const { stored, fresh, head } of records) {
    const trials = stored.length + fresh.length + head.length;
    const passes = passesOf(stored) + passesOf(fresh) + passesOf(head);
    const squares = squaresOf(stored) + squaresOf(fresh) + squaresOf(head);
    const spread = expectedSpread(passes, squares, trials);
    all.passes += passes;
    all.trials += trials;
    all.spread += spread;
    if (trials < 2) continue;
    seen += (squares - passes ** 2 / trials) / (trials - 1);
    expected += spread;
  }
  // Even one trial of each task shows that a suite which passes nearly everything cannot vary much.
  const rate = all.trials > 0 ? all.passes / all.trials : 0.5;
  return Math.min(seen / expected, (records.length * rate * (1 - rate)) / all.spread);
}
