import { LRUCache } from "lru-cache";

export type Memo<T> = (key: string, make: () => Promise<T>) => Promise<T>;

/** Remembers the newest `max` results. Callers that ask at once share one attempt, and a failure is forgotten. */
export function createMemo<T>(max: number): Memo<T> {
  const known = new LRUCache<string, Promise<T>>({ max });
  return (key, make) => {
    const result = known.get(key) ?? make();
    known.set(key, result);
    return result.catch((error) => {
      known.delete(key);
      throw error;
    });
  };
}
