import { LRUCache } from "lru-cache";

/** Keeps the newest `max` results, each for `ttlMs` if given. Concurrent callers share one load. No failure is kept. */
export function createAsyncCache<T>(max: number, ttlMs?: number): (key: string, load: () => Promise<T>) => Promise<T> {
  const results = new LRUCache<string, Promise<T>>({ max, ttl: ttlMs });
  return (key, load) => {
    const known = results.get(key);
    if (known) return known;
    const result = load();
    results.set(key, result);
    result.catch(() => results.delete(key));
    return result;
  };
}
