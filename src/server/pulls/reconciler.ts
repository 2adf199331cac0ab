/** Decides when each pull request is looked at, and follows it from one head to the next. */
import { LRUCache } from "lru-cache";
import type { Assessment } from "../../domain/assessment.ts";
import { idOf, nameOf, type Pull, type PullId } from "../../domain/pull.ts";
import { unansweredCommands } from "../../store/pulls/commands.ts";
import { type PullRecord, pullRecords, readPullRecord, savePullRecord } from "../../store/pulls/pulls.ts";
import { messageOf } from "../../util/errors.ts";
import type { Watcher } from "../branch-watch/watch.ts";
import { ifFound } from "../github/client.ts";
import { readPull } from "../github/reads.ts";
import type { Parts } from "../parts.ts";
import { isAllowed } from "../settings.ts";
import { obey } from "./commands.ts";
import { leave, reconcile, release } from "./reconcile.ts";
import { progressKeyOf } from "./view.ts";
import { createWorkQueue, type WorkQueue } from "./work-queue.ts";

/** How long the API is given to catch up with a webhook, and how often it is asked meanwhile. */
const LAG = { patienceMs: 10_000, pollMs: 1000 };

/** A pull request as a webhook showed it. `base` is a merge group's parent. */
export interface Hint {
  pull: Pull;
  open: boolean;
  base?: string;
}

export interface Reconciler extends Omit<WorkQueue<PullId>, "add"> {
  look: WorkQueue<PullId>["add"];
  hint(hint: Hint): Promise<void>;
}

export function createReconciler(parts: Parts, watcher: Pick<Watcher, "noteClosed">): Reconciler {
  const { db, assessor, log } = parts;
  const hints = new LRUCache<string, Hint & { heardAt: number }>({ max: 10_000 });
  const progress = new LRUCache<string, string>({ max: 10_000 });
  const { add: look, ...queue } = createWorkQueue(nameOf, visit, log);

  async function lookAtCommit(
    { repository, head }: Pick<Assessment, "repository" | "head">,
    but?: PullId,
  ): Promise<void> {
    for (const record of await pullRecords(db, { repository, head }))
      if (!but || nameOf(record) !== nameOf(but)) look(idOf(record));
  }

  async function visit(id: PullId, failures: number): Promise<number | undefined> {
    const hint = hints.get(nameOf(id));
    const allowed = isAllowed(parts.settings, id.repository);
    const api = allowed ? await ifFound(parts.github.api(id.repository)) : undefined;
    const pull = api && (await ifFound(readPull(api, id)));
    if (hint && Date.now() < hint.heardAt + LAG.patienceMs && isBehind(pull, hint)) return Date.now() + LAG.pollMs;
    if (hints.get(nameOf(id)) === hint) hints.delete(nameOf(id));

    const old = await readPullRecord(db, id);
    const stays = old?.state === "open" && old.head === pull?.head;
    if (old && old.state !== "left" && !stays) {
      if (api && !pull && !id.group) await ifFound(watcher.noteClosed(api, old));
      await leave(parts, old, !pull);
    }
    const commands = id.group ? [] : await unansweredCommands(db, id);
    if (!api || !pull) {
      if (api) for (const command of commands) await ifFound(obey(parts, api, command));
      return undefined;
    }
    const record = recordOf(pull, old, hint);
    if (JSON.stringify(record) !== JSON.stringify(old)) await savePullRecord(db, record);
    try {
      return await reconcile({ parts, api, record, announced: hint !== undefined }, pull, failures);
    } finally {
      // A command holds for its commit, and so for any other pull request with that head, even if a later step failed.
      const left = commands.length > 0 ? await unansweredCommands(db, id) : [];
      const answered = commands.filter(({ source }) => !left.some((other) => other.source === source));
      for (const { head = pull.head } of answered) await lookAtCommit({ ...id, head }, id);
    }
  }

  const unsubscribe = assessor.onChange((assessment) => {
    const key = progressKeyOf(assessment);
    if (progress.get(assessment.id) === key) return;
    progress.set(assessment.id, key);
    lookAtCommit(assessment).catch((error) => log.warn({ error: messageOf(error) }, "left a change to the sweep"));
  });

  parts.buildDiffs.onChange(look);

  return {
    ...queue,
    look,
    async hint(hint) {
      const { pull, open } = hint;
      const name = nameOf(pull);
      if (pull.updatedAt >= (hints.get(name)?.pull.updatedAt ?? 0)) hints.set(name, { ...hint, heardAt: Date.now() });
      look(idOf(pull));
      // Spending stops at once, even while the API is slow or closed to us. A wrong hint costs only a restart.
      const record = await readPullRecord(db, pull);
      const unwanted = !open || !pull.labelled || pull.draft || pull.head !== record?.head;
      if (record?.waiting && unwanted && pull.updatedAt > record.updatedAt) await release(parts, record);
    },
    close() {
      unsubscribe();
      return queue.close();
    },
  };
}

function isBehind(pull: Pull | undefined, { pull: hinted, open }: Hint): boolean {
  if (!pull) return open;
  const differs = (["head", "baseBranch", "labelled", "draft"] as const).some((key) => pull[key] !== hinted[key]);
  return pull.updatedAt <= hinted.updatedAt && (differs || !open);
}

function recordOf(pull: Pull, old: PullRecord | undefined, hint: Hint | undefined): PullRecord {
  const { head, baseBranch, updatedAt } = pull;
  const kept = old?.state === "open" && old.head === head ? old : undefined;
  if (kept?.baseBranch === baseBranch) return { ...kept, updatedAt };
  const told = hint?.pull.head === head && hint.pull.baseBranch === baseBranch ? hint : undefined;
  const since = told && told.pull.updatedAt > (old?.updatedAt ?? 0) ? told.pull.updatedAt : updatedAt;
  const fresh = { ...idOf(pull), state: "open", head, baseBranch, updatedAt, since } as const;
  // After a retarget the old merge base is still needed, to stop its assessment.
  if (kept) return { ...kept, ...fresh, check: undefined, settled: undefined };
  const pushed = old !== undefined && old.head !== head && !pull.group;
  return { ...fresh, base: told?.base, comment: old?.comment, pushedAt: pushed ? Date.now() : undefined };
}
