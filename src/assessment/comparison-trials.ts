/** Finds the trials that a comparison starts from: each side's stored ones, the branch's history, and its own so far. */

import type { Evidence } from "../domain/evidence.ts";
import type { Subject } from "../domain/policy/agent.ts";
import type { Task } from "../domain/task.ts";
import type { BySide, ModelVersion, Side } from "../domain/trial.ts";
import { bySide, latestVersions, SIDES } from "../domain/trial.ts";
import type { Finding } from "../domain/verdict.ts";
import { newestTrials, startsOfHistory } from "../gate/history.ts";
import { readAncestry } from "../git/ancestry.ts";
import type { GitRepository } from "../git/repository.ts";
import type { JobScope } from "../jobs/run-job.ts";
import type { TriedBuild } from "../store/builds.ts";
import { knownBuilds, saveBuild, saveStartsOfHistory } from "../store/builds.ts";
import type { ComparisonRecord } from "../store/comparisons.ts";
import { closeComparison, findComparison, openComparison, saveTarget, storedIdsOf } from "../store/comparisons.ts";
import type { Db } from "../store/schema.ts";
import type { TrialRecord } from "../store/trials.ts";
import { isRetired, listHistory, trialsOfComparison, trialsOfContender, trialsWithIds } from "../store/trials.ts";
import { branchHistory } from "../trials/branch-history.ts";
import type { BuildContender } from "../trials/contender.ts";
import { liveVersions } from "../trials/preflight.ts";
import { hasModelChanged, isOfOtherVersion, usableTrials, versionsOf } from "../trials/stored.ts";
import { digestOfValue } from "../util/digest.ts";
import { DAY_MS } from "../util/time.ts";

/** A comparison stands for this long however soon stored trials expire, or an empty commit would start it again. */
const LEAST_COMPARISON_DAYS = 14;

/** What one target compares, and by which rules. */
export interface Comparison extends Pick<Evidence, "rules" | "repeats" | "replay" | "most"> {
  target: string;
  subjects: BySide<Subject>;
  contenders: BySide<BuildContender>;
  /** Each side's commit, and the clone that has them. */
  commits: BySide<string>;
  git: GitRepository;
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
  let earlier = await readEarlierTrials(scope, comparison);
  const current = await liveVersions(scope, latestVersions(earlier.trials.flatMap(versionsOf)));
  const fresh = earlier.trials.filter(({ stored }) => !stored);
  if (hasModelChanged(fresh, current)) {
    await closeComparison(db, earlier.record.id);
    earlier = await readEarlierTrials(scope, comparison);
  }
  const trials = withoutOtherVersions(earlier.trials, current);
  const stored = bySide((side) =>
    trials.filter((trial) => trial.stored && trial.contender === side).map(({ id }) => id),
  );
  await saveTarget(db, { assessment, name: comparison.target, comparison: earlier.record.id, stored });
  return { record: earlier.record, trials };
}

async function readEarlierTrials({ store: { db }, account }: JobScope, comparison: Comparison): Promise<EarlierTrials> {
  const { assessment, repository } = account;
  const keys = bySide((side) => comparison.contenders[side].key);
  const opened = { key: comparisonKey(comparison), ...keys, assessment };
  const record = await openComparison(db, opened, continuedSince(comparison));
  for (const side of SIDES)
    await saveBuild(db, { repository, target: comparison.target }, record.id, triedBuildOf(comparison, side));
  return { record, trials: await trialsSoFar(db, repository, comparison, record) };
}

/**
 * The trials that a comparison would start from now. This runs no job and writes nothing, so it takes the model
 * versions that answered last for those that would answer now.
 */
export async function peekEarlierTrials(db: Db, repository: string, comparison: Comparison): Promise<TrialRecord[]> {
  const record = await findComparison(db, comparisonKey(comparison), continuedSince(comparison));
  const trials = await trialsSoFar(db, repository, comparison, record);
  return withoutOtherVersions(trials, latestVersions(trials.flatMap(versionsOf)));
}

function withoutOtherVersions(trials: TrialRecord[], current: ModelVersion[]): TrialRecord[] {
  return trials.filter((trial) => !trial.stored || !isOfOtherVersion(trial, current));
}

function continuedSince({ rules }: Comparison): number {
  return Date.now() - Math.max(rules.storedDays, LEAST_COMPARISON_DAYS) * DAY_MS;
}

function triedBuildOf({ contenders, commits }: Comparison, side: Side): TriedBuild {
  const { key, conditions } = contenders[side];
  return { key, conditions, commit: commits[side], mergeBase: side === "head" ? commits.base : undefined };
}

/** Stored trials are chosen once, when a comparison begins, so that running it again cannot change its verdict. */
async function trialsSoFar(
  db: Db,
  repository: string,
  comparison: Comparison,
  record?: ComparisonRecord,
): Promise<TrialRecord[]> {
  const ids = record && (await storedIdsOf(db, record.id));
  const chosen = ids
    ? { base: await trialsWithIds(db, ids.base), head: await trialsWithIds(db, ids.head) }
    : await chooseStoredTrials(db, repository, comparison, record?.createdAt ?? Date.now());
  const stored = SIDES.flatMap((side) =>
    chosen[side]
      .filter((trial) => !isRetired(trial))
      .map((trial) => {
        const ofOtherBuild = trial.key !== comparison.contenders[side].key;
        return { ...trial, contender: side, stored: true, ranAs: trial.contender, ofOtherBuild };
      }),
  );
  return [...stored.sort(byLaunch), ...(record ? await trialsOfComparison(db, record.id) : [])];
}

const byLaunch = (a: TrialRecord, b: TrialRecord): number => a.id - b.id;

/** Head has the trials of its own build. Base has those of its own, and those of its branch's history. */
async function chooseStoredTrials(
  db: Db,
  repository: string,
  comparison: Comparison,
  before: number,
): Promise<BySide<TrialRecord[]>> {
  const { target, git, commits, contenders, tasks, rules } = comparison;
  const recent = { since: before - rules.storedDays * DAY_MS, before };
  const head = usableTrials(await trialsOfContender(db, contenders.head.key, recent), tasks, recent.since);

  const known = await knownBuilds(db, { repository, target });
  const history = branchHistory(triedBuildOf(comparison, "base"), known, await readAncestry(git, commits.base));
  const period = { since: Math.max(recent.since, history.since), before };
  // A revert builds as an earlier commit did, and the trials of that are head's.
  const others = history.keys.filter((key) => key !== contenders.head.key);
  // Fixed repeats never check stored trials against fresh ones, so there no other build stands in for base.
  const keys = comparison.repeats === undefined ? others : [];
  const digests = tasks.map(({ digest }) => digest);
  const ids = newestTrials(await listHistory(db, keys, digests, period), tasks.length).map(({ id }) => id);
  // Base's own come first: of the trials that share a recording, its own says most about it.
  const all = [...(await trialsOfContender(db, contenders.base.key, period)), ...(await trialsWithIds(db, ids))];
  return { base: newestTrials(usableTrials(all, tasks, period.since).sort(byLaunch), tasks.length), head };
}

/** Notes a change that the finding confirms, for the comparisons that come after this one. */
export function noteChange(db: Db, record: ComparisonRecord, { reasons }: Finding): Promise<void> {
  return saveStartsOfHistory(db, record.id, startsOfHistory(reasons));
}
