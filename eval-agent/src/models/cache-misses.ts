/** Predicts and explains misses of the prompt cache. Costs are in tokens at the price of uncached input. */
import type { LastRequest } from "../conversation.ts";
import { digestOf } from "../digest.ts";
import type { Model, ModelRequest, ReplyUsage } from "./model.ts";
import type { CacheTerms } from "./profiles.ts";

/** Providers charge about a tenth of the input price for a cached token. */
const READ_PRICE = 0.1;
/** OpenAI counts hits in steps of 128 tokens, so a loss of up to two steps is not reported as a miss. */
const ROUNDING_TOKENS = 256;
/** The smallest prefix that is cached is between 512 tokens and this, depending on the model. */
const ALWAYS_CACHEABLE_TOKENS = 4096;

export interface CacheMiss {
  cause: string;
  /** Tokens that had been sent before and were paid for again. */
  tokens: number;
  cost: number;
}

type NextRequest = Omit<LastRequest, "tokens">;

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
  usage: ReplyUsage,
): CacheMiss | undefined {
  const tokens = Math.min(last?.tokens ?? 0, usage.input) - usage.cached;
  if (!last || tokens <= ROUNDING_TOKENS) return undefined;
  if (!terms.enabled) return miss(terms, "caching is switched off", tokens);
  const summarised = last.messages === 0 ? "earlier rounds were summarised" : undefined;
  const short = last.tokens < ALWAYS_CACHEABLE_TOKENS ? "the prompt was probably too short to be cached" : undefined;
  const cause = prefixChange(last, next) ?? summarised ?? expiry(last, next) ?? short;
  return miss(terms, cause ?? "the provider did not keep it", tokens);
}

function miss({ writePrice, enabled }: CacheTerms, cause: string, tokens: number): CacheMiss {
  return { cause, tokens, cost: Math.round(tokens * ((enabled ? writePrice : 1) - READ_PRICE)) };
}

export function describeMiss({ cause, tokens, cost }: CacheMiss): string {
  return `Cause: ${cause}. Sending ${tokens} tokens again costs as much as ${cost} more input tokens.`;
}
