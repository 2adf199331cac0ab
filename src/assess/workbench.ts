import PQueue from "p-queue";
import type { Host } from "../domain/job.ts";
import type { Log } from "../domain/log.ts";
import type { GitRepository } from "../services/git/repository.ts";
import type { Ceilings } from "../services/store/ledger.ts";
import type { Account } from "../services/store/schema.ts";
import type { Store } from "../services/store/store.ts";
import type { Dispatcher } from "./dispatcher.ts";

/** What the operator allows, above any policy. */
export interface OperatorLimits {
  caps: Omit<Ceilings, "assessment">;
  allowsModel(model: string): boolean;
}

/** The parts that all assessments of one process share. */
export interface Workbench extends OperatorLimits {
  store: Store;
  dispatcher: Dispatcher;
  log: Log;
  repositoryOf(name: string): GitRepository;
  exclusive: Exclusive;
}

/** One assessment's, or experiment's, use of the workbench. */
export interface Run {
  bench: Workbench;
  account: Account;
  host: Host;
  signal: AbortSignal;
}

/** For a call to an outside system that cannot be aborted. It goes on unheard, so that a cancel never waits for it. */
export function unlessAborted<T>(signal: AbortSignal, call: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    call()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Runs `work` once no other work with the same key is running. An abort ends the wait for that. */
export type Exclusive = <T>(key: string, signal: AbortSignal, work: () => Promise<T>) => Promise<T>;

export function createExclusive(): Exclusive {
  const lines = new Map<string, PQueue>();
  return (key, signal, work) => {
    signal.throwIfAborted();
    const line = lines.get(key) ?? new PQueue({ concurrency: 1 }).on("idle", () => lines.delete(key));
    lines.set(key, line);
    // Once `work` has begun, the key stays taken until it ends, aborted or not.
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort(signal.reason);
    signal.addEventListener("abort", giveUp, { once: true });
    const begin = (): ReturnType<typeof work> => {
      signal.removeEventListener("abort", giveUp);
      return work();
    };
    return line.add(begin, { signal: waiting.signal });
  };
}
