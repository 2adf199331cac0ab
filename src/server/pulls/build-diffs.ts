/**
 * Compares each pull request's builds in the background, so that no reconciler waits for a build. What it finds lasts
 * only until the reconciler has saved it; after a restart it is asked again, and the stored builds answer.
 */
import type { DiffBuilds } from "../../assessment/build-diff.ts";
import { type BuildDiff, type BuildDiffRequest, isFinal } from "../../domain/build-diff.ts";
import { idOf, nameOf, type PullId } from "../../domain/pull.ts";
import { dropJobs } from "../../store/jobs.ts";
import type { Db } from "../../store/store.ts";
import type { Log } from "../../util/log.ts";
import { createWorkQueue } from "./work-queue.ts";

/** For each repository. Each holds a commit's source in memory, and takes a worker's slot from the trials. */
const CONCURRENCY = 4;
const WORKER_POLL_MS = 5000;
/** A build that met an outage is tried again after a minute, then two, and so on up to an hour. */
const RETRY = { firstMs: 60_000, longestMs: 60 * 60_000 };

/** Equal keys have one answer. */
export interface DiffQuery {
  key: string;
  request: Omit<BuildDiffRequest, "owner">;
}

export interface BuildDiffs {
  /** Starts on a pull request's question, unless it already has, in place of any other of that pull request's. */
  start(pull: PullId, question: DiffQuery, place?: "behind"): Promise<void>;
  /** Also ends the builds that an earlier process began. */
  stop(pull: PullId): Promise<void>;
  /** Nothing, unless this process was asked. Until the diff is final it goes on trying. */
  progressOf(pull: PullId, key: string): { diff?: BuildDiff } | undefined;
  /** `listener` hears of each pull request with a new diff. */
  onChange(listener: (pull: PullId) => void): void;
  /** How many pull requests have no final diff yet. */
  size(): number;
  /** Leaves the workers' builds running, for the next process to take up. */
  close(): Promise<void>;
}

interface Entry extends DiffQuery {
  stopped: AbortController;
  errors: number;
  diff?: BuildDiff;
}

const ownerOf = (pull: PullId): string => `build-diff ${nameOf(pull)}`;

export function createBuildDiffs(diffBuilds: DiffBuilds, db: Db, log: Log): BuildDiffs {
  const entries = new Map<string, Entry>();
  const listeners = new Set<(pull: PullId) => void>();
  const queue = createWorkQueue(nameOf, attempt, log, CONCURRENCY);

  async function attempt(pull: PullId): Promise<number | undefined> {
    const entry = entries.get(nameOf(pull));
    if (!entry || isFinal(entry.diff)) return undefined;
    const { signal } = entry.stopped;
    const diff = await diffBuilds({ ...entry.request, owner: ownerOf(pull) }, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
    if (!diff || signal.aborted) return undefined;
    // Only the first setback is told, since each would cost a write to GitHub.
    if (!entry.diff || isFinal(diff)) {
      entry.diff = diff;
      log.info({ of: nameOf(pull), head: entry.request.head, diff: diff.kind }, "compared the builds");
      for (const listener of listeners) listener(pull);
    }
    if (isFinal(diff)) return undefined;
    if (diff.kind === "no-worker") return Date.now() + WORKER_POLL_MS;
    return Date.now() + Math.min(RETRY.longestMs, RETRY.firstMs * 2 ** entry.errors++);
  }

  async function stop(pull: PullId): Promise<void> {
    entries.get(nameOf(pull))?.stopped.abort();
    entries.delete(nameOf(pull));
    await dropJobs(db, { assessment: ownerOf(pull) });
  }

  return {
    async start(pull, question, place) {
      const known = entries.get(nameOf(pull));
      if (known?.key === question.key) return;
      if (known) await stop(pull);
      entries.set(nameOf(pull), { ...question, stopped: new AbortController(), errors: 0 });
      queue.add(idOf(pull), place);
    },
    stop,
    progressOf(pull, key) {
      const entry = entries.get(nameOf(pull));
      return entry?.key === key ? { diff: entry.diff } : undefined;
    },
    onChange: (listener) => void listeners.add(listener),
    size: queue.size,
    close() {
      for (const { stopped } of entries.values()) stopped.abort();
      return queue.close();
    },
  };
}
