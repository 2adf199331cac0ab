import PQueue from "p-queue";

/** Runs `work` once no other work with the same key is running. An abort ends the wait for that. */
export type KeyedMutex = <T>(key: string, work: () => Promise<T>, signal?: AbortSignal) => Promise<T>;

export function createKeyedMutex(): KeyedMutex {
  const queues = new Map<string, PQueue>();
  return (key, work, signal) => {
    signal?.throwIfAborted();
    const queue = queues.get(key) ?? new PQueue({ concurrency: 1 }).on("idle", () => queues.delete(key));
    queues.set(key, queue);
    // Once `work` has begun, the key stays taken until it ends, aborted or not.
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort(signal?.reason);
    signal?.addEventListener("abort", giveUp, { once: true });
    const begin = (): ReturnType<typeof work> => {
      signal?.removeEventListener("abort", giveUp);
      return work();
    };
    return queue.add(begin, { signal: waiting.signal });
  };
}
