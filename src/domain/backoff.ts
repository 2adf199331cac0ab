/** For each provider, the milliseconds for which requests should still wait. Durations need no shared clock. */
export type Backoff = Record<string, number>;

/** The pauses that overloaded providers have asked for. Of two for one provider, the one that ends later holds. */
export interface BackoffTable {
  add(backoff: Backoff): void;
  remaining(): Backoff;
}

export function createBackoffTable(): BackoffTable {
  const ends = new Map<string, number>();
  return {
    add(backoff) {
      for (const [provider, ms] of Object.entries(backoff))
        ends.set(provider, Math.max(ends.get(provider) ?? 0, Date.now() + ms));
    },
    remaining() {
      const now = Date.now();
      return Object.fromEntries([...ends].filter(([, end]) => end > now).map(([name, end]) => [name, end - now]));
    },
  };
}
