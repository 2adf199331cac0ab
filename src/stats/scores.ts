/** Counts trials by their scores, so that whatever tests the pass rate can test the mean score. */

import { unitScore } from "../domain/score.ts";
import { memoized } from "./memo.ts";
import type { Sample } from "./samples.ts";
import { mapPair, mapRecord, type Observation, type TaskRecord } from "./samples.ts";

/** A trial with no score from 0 to 1 counts as its outcome, so a verifier that writes none cannot raise the mean. */
export function scoreOf({ score, outcome }: Observation): number {
  return unitScore(score) ?? Number(outcome === "passed");
}

export function isOffScale({ score }: Observation): boolean {
  return score !== undefined && unitScore(score) === undefined;
}

/** Whether a trial's score says more than its outcome does. */
export function isScored(trial: Observation): boolean {
  return trial.score !== undefined && scoreOf(trial) !== Number(trial.outcome === "passed");
}

const anyScored = memoized((trials: readonly Observation[]) => trials.some(isScored));

export function hasScores({ stored, fresh, head, pairs }: TaskRecord): boolean {
  return anyScored(head) || anyScored(fresh) || anyScored(stored) || pairs.some((pair) => isScored(pair.head));
}

export const isScoredSuite: (records: readonly TaskRecord[]) => boolean = memoized((records: readonly TaskRecord[]) =>
  records.some(hasScores),
);

export function byScore(trial: Observation): Observation {
  return { outcome: trial.outcome, measures: trial.measures, erred: trial.erred, credit: scoreOf(trial) };
}

/** The records with each trial counted by its score. Nothing where the scores only repeat the outcomes. */
export function scoredRecords(records: readonly TaskRecord[]): TaskRecord[] | undefined {
  if (!isScoredSuite(records)) return undefined;
  return records.map((record) => ({
    ...mapRecord(record, byScore),
    rechecks: { base: record.rechecks.base.map(byScore), head: record.rechecks.head.map(byScore) },
  }));
}

export function sampleByScore({ base, head, pairs }: Sample): Sample {
  return { base: base.map(byScore), head: head.map(byScore), pairs: pairs.map((pair) => mapPair(pair, byScore)) };
}
