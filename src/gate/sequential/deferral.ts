/**
 * A task that base never passes cannot show a drop, so head need not run it in order to pass. What such tasks could
 * still hide is taken off the tolerance, and the test runs on the others.
 */
import type { Evidence, GateState } from "../../domain/evidence.ts";
import type { Contrast } from "../../stats/contrast.ts";
import { memoized } from "../../stats/memo.ts";
import { clamp, sumOf } from "../../stats/numbers.ts";
import { uniform } from "../../stats/random.ts";
import { type Observation, passesOf, type TaskRecord } from "../../stats/samples.ts";
import { isScoredSuite, scoreOf } from "../../stats/scores.ts";
import { toleranceOf } from "../tolerance.ts";
import { effortsOf, storedOnly } from "./effort.ts";
import type { Look } from "./facts.ts";
import { lookAt } from "./facts.ts";
import { expectedRate } from "./prior.ts";

/** The share of the tolerance that deferred tasks may use up. It is seldom reached, since each must also pay its way. */
const MOST_HIDDEN = 0.2;
/** A task is deferred only if base is expected to pass it less often than this, which takes three failures. */
const MOST_RATE = 0.1;
/**
 * A tighter tolerance takes more trials of the other tasks. A task pays for that if its effort is this many times its
 * pass rate over the tolerance. Set by simulation.
 */
const LEAST_WORTH = 1.2;
/** Each assessment runs this share of them anyway, and at least one, so that a gain or a higher cost comes to be seen. */
const SAMPLED = 0.08;

export interface Deferral {
  deferred: TaskRecord[];
  /** The tasks of the same kind that run anyway. If one of them passes, all should run. */
  sampled: TaskRecord[];
  /** The drop in the whole suite's rate that they could hide, as a share. */
  hidden: number;
  /** The other tasks, and the evidence with the tolerance that leaves those. */
  records: TaskRecord[];
  evidence: Evidence;
}

/** What base's stored trials say of one task. Where trials have scores, a task that never passes can still lose those. */
interface StoredRate {
  record: TaskRecord;
  measured: number;
  expected: number;
}

type Choice = Omit<Deferral, "evidence"> & { toleranceLeft: number };

/** A decision asks for the same records several times, always with the same rules and seed. */
const choices = memoized((_: readonly TaskRecord[]): { choice?: Choice | false } => ({}));

/** It depends only on stored trials and the seed, so every look of one comparison defers the same tasks. */
export function deferralOf(evidence: Evidence, all: readonly TaskRecord[], state: GateState): Deferral | undefined {
  if (state.undeferred || state.confirming || evidence.repeats !== undefined) return undefined;
  const known = choices(all);
  known.choice ??= choose(evidence, all) ?? false;
  if (!known.choice) return undefined;
  const { toleranceLeft: tolerance, ...choice } = known.choice;
  return { ...choice, evidence: { ...evidence, rules: { ...evidence.rules, tolerance } } };
}

function choose({ rules, seed }: Evidence, all: readonly TaskRecord[]): Choice | undefined {
  const tolerance = toleranceOf(rules, all.length) / 100;
  const efforts = effortsOf(all, "tokens", storedOnly);
  const rates = storedRatesOf(all);
  const candidates = rates.flatMap(({ record, expected }, index) => {
    const worth = ((efforts[index] ?? 1) * tolerance) / expected;
    const isCandidate = expected < MOST_RATE && worth >= LEAST_WORTH && !rules.critical.includes(record.name);
    return isCandidate ? { record, expected, worth, draw: uniform(seed + 1, index) } : [];
  });
  candidates.sort((a, b) => a.draw - b.draw);
  const drawn = candidates.splice(0, Math.max(1, Math.round(SAMPLED * candidates.length)));
  // Head's stored trials may have run some of the others.
  const sampled = [...drawn, ...candidates.filter(({ record }) => hasRun(record))].map(({ record }) => record);
  const unrun = candidates.filter(({ record }) => !hasRun(record));

  const deferred = new Set<TaskRecord>();
  let hidden = 0;
  for (const { record, expected } of unrun.sort((a, b) => b.worth - a.worth)) {
    if (hidden + expected / all.length > MOST_HIDDEN * tolerance) break;
    hidden += expected / all.length;
    deferred.add(record);
  }
  const records = all.filter((record) => !deferred.has(record));
  if (deferred.size === 0 || records.length === 0) return undefined;
  const toleranceLeft = (100 * (tolerance * all.length - uncountedDrop(rates, deferred))) / records.length;
  return { deferred: [...deferred], sampled, hidden, records, toleranceLeft };
}

export function hasRun({ head, pairs }: TaskRecord): boolean {
  return head.length + pairs.length > 0;
}

/** Whether either side has now passed a task that base was thought never to pass, or scored over a half on it. */
export function isRefuted({ sampled }: Deferral): boolean {
  const isSuccess = (trial: Observation): boolean => trial.outcome === "passed" || scoreOf(trial) > 0.5;
  return sampled.some(({ fresh, head, pairs }) =>
    [...fresh, ...head, ...pairs.map((pair) => pair.head)].some(isSuccess),
  );
}

/** Whether passing every deferred task would make up for a fall of `points` on each of the others. */
export function couldOutweigh({ deferred, records, evidence }: Deferral, points: number): boolean {
  return (points - toleranceOf(evidence.rules, records.length)) * records.length < 100 * deferred.length;
}

function storedRatesOf(records: readonly TaskRecord[]): StoredRate[] {
  const isScored = isScoredSuite(records);
  return records.map((record) => {
    const { stored } = record;
    const passes = Math.max(passesOf(stored), isScored ? sumOf(stored, scoreOf) : 0);
    const expected = expectedRate(passes, stored.length);
    return { record, measured: stored.length > 0 ? passes / stored.length : expected, expected };
  });
}

/**
 * How much of what the deferred tasks could hide the test would not count by itself, in tasks. They were chosen for
 * their low stored rates, so the stored rates of the others are too high, which already counts against head.
 */
function uncountedDrop(rates: StoredRate[], deferred: ReadonlySet<TaskRecord>): number {
  const own = rates.filter(({ record }) => deferred.has(record));
  const [measured, expected] = [sumOf(own, (rate) => rate.measured), sumOf(own, (rate) => rate.expected)];
  // A replayed pair is compared with its own recording, and not with the stored rate.
  if (rates.some(({ record }) => record.pairs.length > 0)) return Math.max(measured, expected);
  const shortfallOfAll = sumOf(rates, (rate) => rate.expected - rate.measured);
  return clamp(measured + shortfallOfAll, measured, Math.max(measured, expected));
}

export function lookAtUndeferred(evidence: Evidence, records: readonly TaskRecord[], state: GateState): Look {
  const deferral = deferralOf(evidence, records, state);
  return deferral ? lookAt(deferral.evidence, deferral.records, state) : lookAt(evidence, records, state);
}

/** A point of the trace that is about the tasks which ran, restated for the whole suite. */
export function overWholeSuite(seen: NonNullable<GateState["seen"]>, { records, deferred }: Deferral): typeof seen {
  const share = records.length / (records.length + deferred.length);
  const { low, high } = seen.interval;
  return { ...seen, change: share * seen.change, interval: { low: share * low, high: share * high } };
}

/** The contrast of the whole suite, in which a deferred task is unchanged. `rateOf` gives its figure for base. */
export function withDeferred(
  contrast: Contrast,
  deferred: readonly TaskRecord[],
  rateOf: (record: TaskRecord) => number,
): Contrast {
  const tasks = contrast.tasks + deferred.length;
  const [share, level] = [contrast.tasks / tasks, sumOf(deferred, rateOf) / tasks];
  return {
    tasks,
    base: share * contrast.base + level,
    head: share * contrast.head + level,
    change: share * contrast.change,
    variance: share ** 2 * contrast.variance,
    varianceIfDropped: share ** 2 * contrast.varianceIfDropped,
    trialWeight: share * contrast.trialWeight,
  };
}
