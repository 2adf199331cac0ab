/** What the prompt cache is asked for, and why it missed. Costs are in tokens at the price of uncached input. */
import type { LastRequest } from "../conversation.ts";
import { digestOf } from "../digest.ts";
import type { AgentSettings } from "../settings.ts";
import type { Model, ModelRequest, Usage } from "./model.ts";
import type { Profile, Retention } from "./profiles.ts";

const READ_PRICE = 0.1;
/** Providers count hits in steps, so a loss this small is no miss. */
const ROUNDING_TOKENS = 256;
/** The smallest prefix that is cached is between 512 tokens and this, depending on the model. */
const LARGEST_MINIMUM = 4096;

export interface CacheTerms extends Retention {
  enabled: boolean;
  extended: boolean;
  /** Extends only the tools and the system prompt, for a subagent, whose calls share nothing else. */
  extendedPrefix?: boolean;
}

export interface CacheMiss {
  cause: string;
  /** Tokens that had been sent before and were paid for again. */
  tokens: number;
  cost: number;
}

type NextRequest = Omit<LastRequest, "tokens">;

/** Longer retention can make every write dearer, which pays only if the user may pause between turns. */
export function cacheTerms(profile: Profile, settings: AgentSettings, mayPause: boolean): CacheTerms {
  const { retention, extendedRetention } = profile;
  const wanted = settings.extendedCache ?? (mayPause || extendedRetention?.writePrice === retention.writePrice);
  const extended = settings.cache && wanted ? extendedRetention : undefined;
  return { ...(extended ?? retention), enabled: settings.cache, extended: extended !== undefined };
}

export function prefixOf(
  { name, profile, effort, cache }: Model,
  { tools, system, messages }: ModelRequest,
): NextRequest {
  return {
    model: digestOf(name, profile.protocol, effort),
    tools: digestOf(tools),
    system: digestOf(system),
    messages: messages.length,
    time: Date.now(),
    keepMs: cache.keepMs,
  };
}

export function prefixChange(last: LastRequest | undefined, next: NextRequest): string | undefined {
  if (!last) return undefined;
  if (last.model !== next.model) return "the model or its effort changed";
  if (last.tools !== next.tools) return "the tools changed";
  return last.system === next.system ? undefined : "the system prompt changed";
}

function expiry(last: LastRequest, next: NextRequest): string | undefined {
  const minutes = (ms: number): number => Math.round(ms / 60_000);
  const idleMs = next.time - last.time;
  if (idleMs < last.keepMs) return undefined;
  return `${minutes(idleMs)} minutes passed, and the cache is kept for ${minutes(last.keepMs)}`;
}

export function coldCacheWarning(
  terms: CacheTerms,
  last: LastRequest | undefined,
  next: NextRequest,
): string | undefined {
  if (!terms.enabled || !last?.messages || last.tokens === 0) return undefined;
  const cause = prefixChange(last, next) ?? expiry(last, next);
  return cause && `The prompt cache is probably cold. ${describeMiss(miss(terms, cause, last.tokens))}`;
}

export function missOf(
  terms: CacheTerms,
  last: LastRequest | undefined,
  next: NextRequest,
  usage: Usage,
): CacheMiss | undefined {
  const tokens = Math.min(last?.tokens ?? 0, usage.input) - usage.cached;
  if (!last || tokens <= ROUNDING_TOKENS) return undefined;
  if (!terms.enabled) return miss(terms, "caching is switched off", tokens);
  const summarised = last.messages === 0 ? "earlier rounds were summarised" : undefined;
  const short = last.tokens < LARGEST_MINIMUM ? "the prompt was probably too short to be cached" : undefined;
  const cause = prefixChange(last, next) ?? summarised ?? expiry(last, next) ?? short;
  return miss(terms, cause ?? "the provider did not keep it", tokens);
}

function miss({ writePrice, enabled }: CacheTerms, cause: string, tokens: number): CacheMiss {
  return { cause, tokens, cost: Math.round(tokens * ((enabled ? writePrice : 1) - READ_PRICE)) };
}

export function describeMiss({ cause, tokens, cost }: CacheMiss): string {
  return `Cause: ${cause}. Sending ${tokens} tokens again costs as much as ${cost} more input tokens.`;
}
