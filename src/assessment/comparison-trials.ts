/** Finds the trials that a comparison starts from: stored ones of each side, and its own from an earlier run. */

import type { Evidence } from "../domain/evidence.ts";
import type { Subject } from "../domain/policy/agent.ts";
import type { Task } from "../domain/task.ts";
import type { BySide, Side } from "../domain/trial.ts";
import { bySide, latestVersions } from "../domain/trial.ts";
import type { JobScope } from "../jobs/run-job.ts";
import type { BlobFolder } from "../store/blobs.ts";
import type { ComparisonRecord } from "../store/comparisons.ts";
import { closeComparison, openComparison, saveTarget } from "../store/comparisons.ts";
import type { Db } from "../store/schema.ts";
import type { TrialRecord } from "../store/trials.ts";
import { trialsOfComparison, trialsOfContender } from "../store/trials.ts";
import type { Contender } from "../trials/contender.ts";
import { liveVersions } from "../trials/preflight.ts";
import { hasModelChanged, isOfOtherVersion, usableTrials, versionsOf } from "../trials/stored.ts";
import { digestOfValue } from "../util/digest.ts";
import { DAY_MS } from "../util/time.ts";

/** A comparison stands for this long however soon stored trials expire, or an empty commit would start it again. */
const LEAST_COMPARISON_DAYS = 14;

/** What one target compares, and by which rules. */
export interface Comparison extends Pick<Evidence, "rules" | "repeats" | "replay"> {
  target: string;
  subjects: BySide<Subject>;
  contenders: BySide<Contender>;
  tasks: Task[];
}

/** Comparisons with one key are the same statistical test, whichever commits and PRs they came from. */
export function comparisonKey({ contenders, tasks, rules, repeats, replay }: Comparison): string {
  const digests = tasks.map(({ name, digest }) => [name, digest]);
  return digestOfValue({ ...bySide((side) => contenders[side].key), digests, rules, repeats, coupling: replay });
}

interface EarlierTrials {
  record: ComparisonRecord;
  /** Stored trials first. */
  trials: TrialRecord[];
}

/** Earlier trials count only if the model versions that answered them still do, which is learnt live. */
export async function openEarlierTrials(scope: JobScope, comparison: Comparison): Promise<EarlierTrials> {
  const { db } = scope.store;
  const { assessment } = scope.account;
  let earlier = await readEarlierTrials(db, assessment, comparison);
  const current = await liveVersions(scope, latestVersions(earlier.trials.flatMap(versionsOf)));
  const fresh = earlier.trials.filter(({ stored }) => !stored);
  if (hasModelChanged(fresh, current)) {
    await closeComparison(db, earlier.record.id);
    earlier = await readEarlierTrials(db, assessment, comparison);
  }
  const trials = earlier.trials.filter((trial) => !trial.stored || !isOfOtherVersion(trial, current));
  const stored = bySide((side) =>
    trials.filter((trial) => trial.stored && trial.contender === side).map(({ id }) => id),
  );
  await saveTarget(db, { assessment, name: comparison.target, comparison: earlier.record.id, stored });
  return { record: earlier.record, trials };
}

async function readEarlierTrials(db: Db, assessment: string, comparison: Comparison): Promise<EarlierTrials> {
  const { contenders, tasks, rules } = comparison;
  const keys = bySide((side) => contenders[side].key);
  const begunAfter = Date.now() - Math.max(rules.storedDays, LEAST_COMPARISON_DAYS) * DAY_MS;
  const record = await openComparison(db, { key: comparisonKey(comparison), ...keys, assessment }, begunAfter);
  // Stored trials are those that had finished when the comparison began, so a resumed one sees the same trials.
  const since = record.createdAt - rules.storedDays * DAY_MS;
  const storedOf = async (side: Side): Promise<TrialRecord[]> =>
    usableTrials(await trialsOfContender(db, keys[side], since, record.createdAt), tasks, since).map((trial) => ({
      ...trial,
      contender: side,
      stored: true,
      ranAs: trial.contender,
    }));
  const stored = [...(await storedOf("base")), ...(await storedOf("head"))].sort((a, b) => a.id - b.id);
  return { record, trials: [...stored, ...(await trialsOfComparison(db, record.id))] };
}

/** The trials whose recording may not be replayed: it is gone, or one of head's stored trials has already used it. */
export function unreplayableTrials(blobs: Pick<BlobFolder, "has">, trials: TrialRecord[]): Set<number> {
  const used = new Set(
    trials.filter(({ stored, contender }) => stored && contender === "head").map(({ origin }) => origin.id),
  );
  const isUnreplayable = ({ finished, origin }: TrialRecord): boolean =>
    finished?.recording !== undefined && (used.has(origin.id) || !blobs.has(finished.recording));
  return new Set(trials.filter(isUnreplayable).map(({ id }) => id));
}
