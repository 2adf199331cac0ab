/** Remembers each key's value for `ttlMs` from the moment that it arrived. */
export function createCache(load, { ttlMs, now = Date.now }) {
  const entries = new Map();

  return {
    async get(key) {
      const entry = entries.get(key);
      if (entry && now() < entry.expires) return entry.value;
      const loading = load(key);
      entries.set(key, { value: loading, expires: Number.POSITIVE_INFINITY });
      try {
        const value = await loading;
        entries.set(key, { value, expires: now() + ttlMs });
        return value;
      } catch (error) {
        entries.delete(key);
        throw error;
      }
    },

    invalidate(key) {
      entries.delete(key);
    },
  };
}
