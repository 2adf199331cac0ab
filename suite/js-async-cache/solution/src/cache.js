/** Remembers each key's value for `ttlMs` from the moment that it arrived. */
export function createCache(load, { ttlMs, now = Date.now }) {
  const entries = new Map();

  return {
    async get(key) {
      const entry = entries.get(key);
      if (entry && now() < entry.expires) return entry.value;
      const loading = { value: load(key), expires: Number.POSITIVE_INFINITY };
      entries.set(key, loading);
      try {
        const value = await loading.value;
        loading.expires = now() + ttlMs;
        return value;
      } catch (error) {
        if (entries.get(key) === loading) entries.delete(key);
        throw error;
      }
    },

    invalidate(key) {
      entries.delete(key);
    },
  };
}
