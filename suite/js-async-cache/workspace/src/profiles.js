import { createCache } from "./cache.js";

export function createProfiles(api) {
  const cache = createCache((id) => api.fetchProfile(id), { ttlMs: 60_000 });

  return {
    find: (id) => cache.get(id),

    async rename(id, name) {
      await api.updateProfile(id, { name });
      cache.invalidate(id);
    },
  };
}
