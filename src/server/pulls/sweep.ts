/**
 * Finds what webhooks missed. A repository costs a few requests however many pull requests it has: each one's check is
 * worked out from the listing and the clone, and only those that differ from what was last written are looked at.
 */
import { isFinal } from "../../domain/build-diff.ts";
import { checkStateOf, wantsBuilds } from "../../domain/check.ts";
import { idOf, nameOf, type Pull } from "../../domain/pull.ts";
import { unansweredCommands } from "../../store/pulls/commands.ts";
import { markGated, type PullRecord, pullRecords, wasGated } from "../../store/pulls/pulls.ts";
import type { Watcher } from "../branch-watch/watch.ts";
import { ifFound } from "../github/client.ts";
import { createRedelivery } from "../github/deliveries.ts";
import { readDefaultBranch, readPulls } from "../github/reads.ts";
import type { Parts } from "../parts.ts";
import { examCommitOf, readingOf, sceneOf, type Tips, tipsOf } from "./facts.ts";
import { wantsLabel } from "./reconcile.ts";
import type { Reconciler } from "./reconciler.ts";
import { viewOf } from "./view.ts";
import { createWorkQueue, type WorkQueue } from "./work-queue.ts";

/** Neither can be a repository's name. */
const EVERYTHING = "all repositories";
const DELIVERIES = "webhook deliveries";

export interface Sweeper extends Omit<WorkQueue<never>, "add"> {
  /** Sweeps one repository, or else everything, which then repeats by itself. */
  sweep(repository?: string): void;
}

export function createSweeper(parts: Parts, { look }: Reconciler, watcher: Watcher): Sweeper {
  const { db, github, settings, log } = parts;
  const redeliver = createRedelivery(github.app);
  // An account can have hundreds of repositories that never had a policy. Only a push can change that.
  const pushes = new Map<string, string>();
  const { add, ...queue } = createWorkQueue(({ repository }: { repository: string }) => repository, work, log);

  async function work({ repository }: { repository: string }): Promise<number | undefined> {
    if (repository === EVERYTHING) return sweepEverything();
    if (repository === DELIVERIES) {
      // Older releases of GitHub Enterprise Server have no such list.
      const count = await ifFound(redeliver());
      if (count) log.info({ count }, "asked GitHub for webhooks that had failed");
    } else await ifFound(sweepRepository(repository));
    return undefined;
  }

  async function sweepEverything(): Promise<number> {
    add({ repository: DELIVERIES });
    for (const { repository, number } of await unansweredCommands(db)) look({ repository, number });
    const repositories = await github.repositories();
    for (const [repository, pushedAt] of repositories) {
      if (pushes.get(repository) !== pushedAt || (await wasGated(db, repository))) add({ repository });
      pushes.set(repository, pushedAt);
    }
    for (const record of await pullRecords(db)) if (!repositories.has(record.repository)) look(idOf(record), "behind");
    return Date.now() + settings.sweepSeconds * 1000;
  }

  async function sweepRepository(repository: string): Promise<void> {
    const api = await github.api(repository);
    const defaultBranch = await readDefaultBranch(api);
    const tips = tipsOf(api);
    const exam = await examCommitOf(parts, api, { repository, defaultBranch }, tips);
    if (exam) await markGated(db, repository);
    const gated = await wasGated(db, repository);
    const records = new Map((await pullRecords(db, { repository })).map((record) => [nameOf(record), record]));
    for (const pull of await readPulls(api, repository, defaultBranch)) {
      const record = records.get(nameOf(pull));
      records.delete(nameOf(pull));
      if (!gated && !pull.group) continue;
      // Whatever cannot be read here is the reconciler's to try again and to report.
      if (!record || !(await isSettled(pull, record, { exam, tips }).catch(() => false))) look(idOf(pull), "behind");
    }
    for (const record of records.values()) look(idOf(record), "behind");
    if (exam) watcher.watch(repository, exam);
  }

  async function isSettled(pull: Pull, record: PullRecord, branches: { exam?: string; tips: Tips }): Promise<boolean> {
    if (!record.settled || record.head !== pull.head || record.baseBranch !== pull.baseBranch) return false;
    const reading = await readingOf(parts, pull, { ...branches, pinnedBase: pull.group && record.base });
    const scene = await sceneOf(parts, pull, reading);
    const state = checkStateOf(scene.facts);
    const progress = reading.question && parts.buildDiffs.progressOf(pull, reading.question.key);
    // The builds were begun by an earlier process, or have an answer that is not saved yet.
    if (wantsBuilds(state) && (!progress || isFinal(progress.diff))) return false;
    return !wantsLabel(state, scene) && viewOf(parts, state, scene).check.key === record.settled;
  }

  return { ...queue, sweep: (repository = EVERYTHING) => add({ repository }) };
}
