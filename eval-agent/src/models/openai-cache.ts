import { digestOf } from "../digest.ts";
import type { ModelChoice } from "./model.ts";

interface CacheFields {
  prompt_cache_key?: string;
  prompt_cache_retention?: "24h";
  prompt_cache_options?: { ttl: "30m" };
}

/** Only OpenAI's own models get these fields, since another server may refuse a field that it does not know. */
export function cacheFields({ profile, cache }: ModelChoice, system: string): CacheFields {
  if (!cache.enabled || profile.family !== "gpt") return {};
  return {
    // Requests that share a prefix should share a key, which routes them to the same cache.
    prompt_cache_key: digestOf(system),
    ...(cache.extended && { prompt_cache_retention: "24h" }),
    ...(profile.caching === "breakpoints" && { prompt_cache_options: { ttl: "30m" } }),
  };
}
