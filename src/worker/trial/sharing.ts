import { unlessAborted } from "../../util/abort.ts";

/** Does the work for `key` once for all who want it at one time, and aborts it when the last of them stops waiting. */
export type Share<T> = (key: string, signal: AbortSignal, work: (wanted: AbortSignal) => Promise<T>) => Promise<T>;

export function createSharing<T>(): Share<T> {
  const running = new Map<string, { done: Promise<T>; waiting: number; wanted: AbortController }>();
  return async (key, signal, work) => {
    signal.throwIfAborted();
    const wanted = new AbortController();
    const shared = running.get(key) ?? { done: work(wanted.signal), waiting: 0, wanted };
    running.set(key, shared);
    shared.waiting++;
    try {
      return await unlessAborted(signal, () => shared.done);
    } finally {
      if (--shared.waiting === 0) {
        running.delete(key);
        shared.wanted.abort();
      }
    }
  };
}
