/**
 * Brings one pull request's assessment, check and comment into line with GitHub's current state.
 *
 * It may be cut off at any line and run again. The record is saved before the work that it describes, so whatever was
 * started can be found and ended; and it is marked as settled last, so the sweep takes up whatever was not finished.
 */
import { isFinal } from "../../domain/build-diff.ts";
import {
  asksForLabel,
  CHECK_NAME,
  type Check,
  type CheckState,
  checkStateOf,
  wantsBuilds,
  worstOf,
} from "../../domain/check.ts";
import type { PullRules } from "../../domain/policy/pull-rules.ts";
import type { Pull, PullId } from "../../domain/pull.ts";
import { isRunning } from "../../store/assessments.ts";
import { unansweredCommands } from "../../store/pulls/commands.ts";
import { markGated, type PullRecord, pullRecords, savePullRecord } from "../../store/pulls/pulls.ts";
import { messageOf } from "../../util/errors.ts";
import type { RepositoryApi } from "../github/access.ts";
import { showCheck } from "../github/check-run.ts";
import { ifFound, isRefusal, RateLimited } from "../github/client.ts";
import { type Comment, showComment } from "../github/comment.ts";
import type { Parts } from "../parts.ts";
import { label, obey, startAssessment } from "./commands.ts";
import { type CommitFacts, examCommitOf, type PullSnapshot, readingOf, sceneOf, tipsOf } from "./facts.ts";
import { bareCheckOf, viewOf } from "./view.ts";

/** How long reading commits, or starting an assessment, may take before the check says that it is under way. */
const PATIENCE_MS = 400;
/** About half a minute of failures. */
const FAILURES_BEFORE_SAYING_SO = 5;
/** More pull requests than this waiting for their builds are a backlog, as when the App is first installed. */
const BACKLOG = 10;

export interface Visit {
  parts: Parts;
  api: RepositoryApi;
  /** Changed in place, by `save` alone. */
  record: PullRecord;
  /** Whether a webhook told of the pull request, rather than the sweep. */
  announced?: boolean;
}

async function save({ parts, record }: Omit<Visit, "api">, changes: Partial<PullRecord>): Promise<void> {
  await savePullRecord(parts.db, Object.assign(record, changes));
}

const isSame = (one: PullId, other: PullId): boolean => one.number === other.number && one.group === other.group;

/** Stops the assessment that this record waited for, unless another pull request waits for it too. */
export async function release({ db, assessor }: Parts, record: PullRecord): Promise<void> {
  const { repository, head, base } = record;
  if (!base) return;
  const others = (await pullRecords(db, { repository, head })).filter((other) => !isSame(other, record));
  if (others.some((other) => other.waiting && other.base === base)) return;
  const assessment = await assessor.latest({ repository, head, base });
  // The watch of the default branch can be assessing the same two commits, and is not a pull request's to stop.
  if (assessment && isRunning(assessment) && (assessment.pull || record.group)) await assessor.cancel(assessment.id);
}

/** Ends what a pull request's old head, or a closed one, left running and spinning. */
export async function leave(parts: Parts, record: PullRecord, closed: boolean): Promise<void> {
  await save({ parts, record }, { state: "leaving", waiting: false, settled: undefined });
  await release(parts, record);
  await stopBuilds({ parts, record });
  const tidy = async (): Promise<void> => {
    const visit = { parts, record, api: await parts.github.api(record.repository) };
    const stopped = bareCheckOf({ kind: "abandoned" }, record);
    await showCommit(visit, { otherwise: stopped, over: "unfinished" });
    if (closed && record.comment && !record.check?.conclusion)
      await comment(visit, { ...stopped, body: stopped.summary });
  };
  // An old head that GitHub no longer knows, or an archived repository, must not hold up what comes after.
  await ifFound(tidy()).catch((error) => {
    if (!isRefusal(error)) throw error;
  });
  await save({ parts, record }, { state: "left", check: undefined });
}

interface Showing {
  /** Where no open pull request has a check for this head, `otherwise` is shown `over` a run that exists. */
  otherwise?: Check;
  over?: "any" | "unfinished";
  /** Makes no run on a commit that has none. */
  sparing?: boolean;
}

/** Shows the worst check of the open pull requests that have this head. */
function showCommit({ parts, api, record }: Visit, { otherwise, over, sparing }: Showing = {}): Promise<void> {
  const { repository, head } = record;
  const place = { appId: parts.settings.appId, name: CHECK_NAME, head };
  return parts.exclusive(`${repository} ${head}`, async () => {
    const open = (await pullRecords(parts.db, { repository, head })).filter(({ state }) => state === "open");
    const worst = worstOf(open.flatMap(({ check }) => check ?? []));
    if (worst) await showCheck(api, place, worst, sparing && !worst.conclusion ? "any" : undefined);
    else if (otherwise) await showCheck(api, place, otherwise, over);
  });
}

async function comment(visit: Visit, wanted: Comment): Promise<void> {
  const { parts, api, record } = visit;
  if (!record.comment) await save(visit, { comment: {} });
  const id = await showComment(
    api,
    { login: await parts.github.login(), number: record.number, ...record.comment },
    wanted,
  );
  if (id !== record.comment?.id) await save(visit, { comment: { id } });
}

/** Resolves to the time at which to look again, if any. */
export async function reconcile(visit: Visit, pull: Pull, failures: number): Promise<number | undefined> {
  const { parts, api, record } = visit;
  const reading = await read(visit, pull, failures);
  const base = reading.commits?.base;
  if (base !== record.base) {
    await release(parts, record);
    const since = record.base && base ? pull.updatedAt : record.since;
    await save(visit, { base, since, waiting: false, settled: undefined });
  }
  await keepDiff(visit, reading);
  for (const command of pull.group ? [] : await unansweredCommands(parts.db, pull))
    await obey(parts, api, command, { scene: await sceneOf(parts, pull, reading), since: record.since });

  const startsAt = (record.pushedAt ?? 0) + reading.rules.quietSeconds * 1000;
  const scene = await steer(visit, await sceneOf(parts, pull, reading), startsAt);
  const state = checkStateOf(scene.facts);
  await steerBuilds(visit, state, reading);
  await show(visit, state, scene);
  return isAboutToStart(state) ? Math.max(startsAt, Date.now() + 100) : undefined;
}

const isAboutToStart = (state: CheckState): boolean => state.kind === "running" && !state.assessment;

/** A head with no check of its own yet, or one from another base branch, is not left so while git is slow or failing. */
async function read(visit: Visit, pull: Pull, failures: number): Promise<CommitFacts> {
  const { parts, api, record } = visit;
  const tips = tipsOf(api);
  const exam = await examCommitOf(parts, api, pull, tips);
  if (exam && !record.base) await markGated(parts.db, pull.repository);
  const reading = readingOf(parts, pull, { exam, tips, pinnedBase: pull.group && record.base });
  async function meanwhile(state: CheckState, rules?: PullRules): Promise<void> {
    await save(visit, { check: bareCheckOf(state, pull, rules), settled: undefined });
    await showCommit(visit);
  }
  if (!record.check && !(await succeedsWithin(reading, PATIENCE_MS))) await meanwhile({ kind: "reading" });
  try {
    return await reading;
  } catch (error) {
    const lasting = failures >= FAILURES_BEFORE_SAYING_SO && !(error instanceof RateLimited);
    if (exam && lasting && !record.check?.conclusion) {
      const known = await parts.commits.examAt(pull.repository, exam).catch(() => undefined);
      await meanwhile({ kind: "unreadable", cause: messageOf(error) }, known?.rules);
    }
    throw error;
  }
}

function succeedsWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    work
      .then(
        () => resolve(true),
        () => resolve(false),
      )
      .finally(() => clearTimeout(timer));
  });
}

/** Labels, starts or stops as the state demands, and returns the scene that results. */
async function steer(visit: Visit, scene: PullSnapshot, startsAt: number): Promise<PullSnapshot> {
  const { parts, api, record } = visit;
  const { pull, reading } = scene;
  const state = checkStateOf(scene.facts);
  if (wantsLabel(state, scene)) {
    await label(api, pull);
    return steer(visit, await sceneOf(parts, pull, reading), startsAt);
  }
  const waiting = state.kind === "running";
  if (waiting !== (record.waiting ?? false)) await save(visit, { waiting, settled: undefined });
  if (!waiting) await release(parts, record);
  if (!isAboutToStart(state) || Date.now() < startsAt) return scene;
  const starting = startAssessment(parts, scene);
  if (!(await succeedsWithin(starting, PATIENCE_MS))) await show(visit, state, scene);
  await starting;
  return sceneOf(parts, pull, reading);
}

/** Saves what the builds have shown. After a restart, a setback that is already saved is not replaced by another. */
async function keepDiff(visit: Visit, { question }: CommitFacts): Promise<void> {
  const { parts, record } = visit;
  const diff = question && parts.buildDiffs.progressOf(record, question.key)?.diff;
  if (diff && (isFinal(diff) || record.builds?.key !== question.key))
    await save(visit, { builds: { key: question.key, diff }, settled: undefined });
}

async function steerBuilds(visit: Visit, state: CheckState, { question }: CommitFacts): Promise<void> {
  const { parts, record, announced } = visit;
  if (!question || !wantsBuilds(state)) return stopBuilds(visit);
  if (!record.building) await save(visit, { building: true, settled: undefined });
  await parts.buildDiffs.start(record, question, announced ? undefined : "behind");
}

async function stopBuilds(visit: Omit<Visit, "api">): Promise<void> {
  if (!visit.record.building) return;
  await visit.parts.buildDiffs.stop(visit.record);
  await save(visit, { building: false });
}

export function wantsLabel(state: CheckState, { pull, reading }: PullSnapshot): boolean {
  return asksForLabel(state) && reading.rules.autoLabel && !pull.fork && !pull.draft;
}

async function show(visit: Visit, state: CheckState, scene: PullSnapshot): Promise<void> {
  const { parts, record } = visit;
  const view = viewOf(parts, state, scene);
  const { key } = view.check;
  if (state.kind !== "no-policy") {
    if (record.check?.key !== key) await save(visit, { check: view.check, settled: undefined });
    // A commit with no check cannot merge either, so each pull request of a backlog costs one write and not two.
    const isBacklog = state.kind === "comparing-builds" && !visit.announced && parts.buildDiffs.size() > BACKLOG;
    await showCommit(visit, { sparing: isBacklog });
  } else if (record.settled !== key) {
    // A run cannot be removed, so one that is left from when there was a policy is made neutral.
    await save(visit, { check: undefined });
    await showCommit(visit, { otherwise: view.check, over: "any" });
  }
  if (!record.group && (view.speaks || record.comment)) await comment(visit, view.comment);
  if (record.settled !== key && !isAboutToStart(state)) await save(visit, { settled: key });
}
