/**
 * Holds each default branch against its anchor. A decline is suspected from the assessments of merged pull requests,
 * which costs nothing, and only then is one assessment paid for. Like the reconciler, it may be cut off at any line.
 */
import { type Check, type Conclusion, isDecided, WATCH_CHECK_NAME } from "../../domain/check.ts";
import type { PullRules } from "../../domain/policy/pull-rules.ts";
import { lostAnchorWords, watchedWords, watchingWords } from "../../report/check/branch-watch.ts";
import type { PullRecord } from "../../store/pulls/pulls.ts";
import {
  type Anchor,
  addMerge,
  addWatch,
  readAnchor,
  saveAnchor,
  saveWatch,
  type Watch,
  watchesOf,
} from "../../store/pulls/watches.ts";
import type { RepositoryApi } from "../github/access.ts";
import { showCheck } from "../github/check-run.ts";
import { ifFound } from "../github/client.ts";
import { readCommit, readMergeTime, readTip } from "../github/reads.ts";
import type { Parts } from "../parts.ts";
import { plainCheckOf } from "../pulls/view.ts";
import { createWorkQueue, type WorkQueue } from "../pulls/work-queue.ts";
import { isSuspect, measuredTargets, movesAnchor, outcomeOf } from "./decline.ts";

const HOUR_MS = 60 * 60_000;

export interface Watcher extends Pick<WorkQueue<never>, "idle" | "close"> {
  /** Looks at a default branch, whose commit `tip` has a policy. */
  watch(repository: string, tip: string): void;
  /** Keeps a closed pull request's assessment as evidence about the default branch, if that is where it went. */
  noteClosed(api: RepositoryApi, record: PullRecord): Promise<void>;
}

interface Branch {
  parts: Parts;
  api: RepositoryApi;
  repository: string;
  tip: string;
  rules: PullRules;
}

export function createWatcher(parts: Parts): Watcher {
  const { db, assessor } = parts;
  const tips = new Map<string, string>();
  const work = ({ repository }: { repository: string }) => ifFound(visit(parts, repository, tips.get(repository)));
  const queue = createWorkQueue(({ repository }) => `${repository}'s default branch`, work, parts.log);
  const unsubscribe = assessor.onChange(({ repository, pull, stage }) => {
    if (!pull && (stage === "done" || stage === "cancelled")) queue.add({ repository });
  });
  function watch(repository: string, tip: string): void {
    tips.set(repository, tip);
    queue.add({ repository });
  }
  return {
    idle: queue.idle,
    watch,
    async noteClosed(api, { repository, number, head, base, baseBranch }) {
      const assessment = base ? await assessor.latest({ repository, head, base }) : undefined;
      if (!isDecided(assessment) || measuredTargets(assessment).length === 0) return;
      const mergedAt = await readMergeTime(api, number, head);
      if (mergedAt === undefined) return;
      await addMerge(db, repository, assessment.id, mergedAt);
      watch(repository, await readTip(api, baseBranch));
    },
    close() {
      unsubscribe();
      return queue.close();
    },
  };
}

async function visit(parts: Parts, repository: string, tip: string | undefined): Promise<undefined> {
  if (!tip) return;
  const exam = await parts.commits.examAt(repository, tip);
  if (exam.kind !== "ok") return;
  const branch = { parts, api: await parts.github.api(repository), repository, tip, rules: exam.rules };
  const watches = await watchesOf(parts.db, repository);
  const newest = watches.at(-1);
  if (newest && !newest.reported) return follow(branch, newest);
  if (!exam.rules.watch) return;

  const { anchor: name, everyHours } = exam.rules.watch;
  const anchor = name ? await readCommit(branch.api, name) : await automaticAnchor(branch);
  if (!anchor) return show(branch, tip, plainCheckOf(lostAnchorWords(name ?? ""), alarmOf(branch, "action_required")));
  const last = watches.findLast(({ base }) => base === anchor.sha);
  if (tip === anchor.sha || tip === last?.head) return;
  const scheduled = everyHours !== undefined && Date.now() >= (newest ?? anchor).at + everyHours * HOUR_MS;
  const { tolerance } = exam.exam.policy.gate;
  if (!scheduled && !(await isSuspect(parts, { repository, anchor, named: name !== undefined, last, tolerance })))
    return;
  return follow(
    branch,
    await addWatch(parts.db, { repository, head: tip, base: anchor.sha, anchor: name, at: Date.now() }),
  );
}

/** At first, the commit at which Benchgate first found the branch with a usable policy. */
async function automaticAnchor({ parts, repository, tip }: Branch): Promise<Anchor> {
  const known = await readAnchor(parts.db, repository);
  const anchor = known ?? { sha: tip, at: Date.now() };
  if (!known) await saveAnchor(parts.db, repository, anchor);
  return anchor;
}

/** Starts a watch's assessment if need be, and shows where it stands. */
async function follow(branch: Branch, watch: Watch): Promise<undefined> {
  const { db, assessor, github, log, pageOf } = branch.parts;
  const { repository, head, base } = watch;
  let assessment = watch.assessment ? await assessor.get(watch.assessment) : undefined;
  if (!assessment || assessment.stage === "cancelled") {
    await github.repositoryOf(repository).fetch([head, base]);
    assessment = await assessor.start({ repository, head, base, exam: head });
    await saveWatch(db, { ...watch, assessment: assessment.id });
    log.info({ repository, head, base, assessment: assessment.id }, "holding the default branch against its anchor");
  }
  const context = { ...watch, reportUrl: pageOf(assessment.id) };
  const { verdict } = assessment;
  if (!verdict) return show(branch, head, plainCheckOf(watchingWords(context), undefined, context.reportUrl));

  const outcome = outcomeOf(verdict);
  const conclusion = ({ declined: alarmOf(branch, "failure"), held: "success", unsettled: "neutral" } as const)[
    outcome
  ];
  await show(branch, head, plainCheckOf(watchedWords(outcome, verdict, context), conclusion, context.reportUrl));
  if (!watch.anchor && movesAnchor(verdict)) await saveAnchor(db, repository, { sha: head, at: watch.at });
  await saveWatch(db, { ...watch, assessment: assessment.id, reported: true });
  return undefined;
}

function alarmOf({ rules }: Branch, conclusion: Conclusion): Conclusion {
  return rules.mode === "advisory" ? "neutral" : conclusion;
}

async function show({ parts, api }: Branch, head: string, check: Check): Promise<undefined> {
  await showCheck(api, { appId: parts.settings.appId, name: WATCH_CHECK_NAME, head }, check);
  return undefined;
}
