/**
 * Work that is named by an identity alone. One identity is never worked on twice at once, a burst of requests for it
 * becomes one more run, and a failure is tried again until it succeeds. Nothing here outlives the process: the sweep
 * finds again whatever was left.
 */
import PQueue from "p-queue";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { isRefusal, RateLimited } from "../github/client.ts";

/** For each repository, so that one slow clone holds up no other. */
const CONCURRENCY = 8;
const MAX_BACKOFF_MS = 60_000;
/** Asking again soon for what was refused would only use up the rate limit. */
const REFUSED_MS = 10 * 60_000;

export interface WorkQueue<Id> {
  /** What nobody is waiting for goes `behind` the rest. */
  add(id: Id, place?: "behind"): void;
  /** How many identities are waiting, running or due to be tried again. */
  size(): number;
  /** Resolves once nothing is waiting or running. What is due later does not count. */
  idle(): Promise<void>;
  /** Drops what is waiting, and lets what is running end. */
  close(): Promise<void>;
}

/** Resolves to the time at which to look again, if any. `failures` counts the attempts in a row that threw. */
export type QueueHandler<Id> = (id: Id, failures: number) => Promise<number | undefined>;

interface Entry {
  phase: "waiting" | "running" | "resting";
  again: boolean;
  failures: number;
  timer?: NodeJS.Timeout;
}

export function createWorkQueue<Id extends { repository: string }>(
  keyOf: (id: Id) => string,
  work: QueueHandler<Id>,
  log: Log,
  concurrency: number = CONCURRENCY,
): WorkQueue<Id> {
  const entries = new Map<string, Entry>();
  const lanes = new Map<string, PQueue>();
  let closed = false;

  function add(id: Id, place?: "behind"): void {
    if (closed) return;
    const key = keyOf(id);
    const entry = entries.get(key) ?? { phase: "resting", again: false, failures: 0 };
    const lane = lanes.get(id.repository) ?? new PQueue({ concurrency });
    entries.set(key, entry);
    lanes.set(id.repository, lane);
    if (entry.phase === "running") entry.again = true;
    else if (entry.phase === "resting") {
      clearTimeout(entry.timer);
      entry.phase = "waiting";
      void lane.add(() => run(id, entry), { id: key, priority: place ? 0 : 1 });
    } else if (!place) lane.setPriority(key, 1);
  }

  async function run(id: Id, entry: Entry): Promise<void> {
    Object.assign(entry, { phase: "running", again: false });
    const dueAt = await attempt(id, entry);
    entry.phase = "resting";
    if (entry.again) add(id);
    else if (dueAt === undefined || closed) entries.delete(keyOf(id));
    else entry.timer = setTimeout(() => add(id), Math.max(0, dueAt - Date.now()));
  }

  async function attempt(id: Id, entry: Entry): Promise<number | undefined> {
    try {
      const dueAt = await work(id, entry.failures);
      entry.failures = 0;
      return dueAt;
    } catch (error) {
      log.warn({ of: keyOf(id), error: messageOf(error) }, "will try again");
      if (error instanceof RateLimited) return error.until;
      if (isRefusal(error)) return Date.now() + REFUSED_MS;
      return Date.now() + Math.min(MAX_BACKOFF_MS, 1000 * 2 ** entry.failures++);
    }
  }

  async function idle(): Promise<void> {
    const busy = (): PQueue | undefined => [...lanes.values()].find(({ size, pending }) => size + pending > 0);
    for (let lane = busy(); lane; lane = busy()) await lane.onIdle();
  }

  return {
    add,
    idle,
    size: () => entries.size,
    close() {
      closed = true;
      for (const { timer } of entries.values()) clearTimeout(timer);
      for (const lane of lanes.values()) lane.clear();
      return idle();
    },
  };
}
