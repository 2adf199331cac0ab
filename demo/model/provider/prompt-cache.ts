/** A prompt is a list of blocks. It hits the cache as far as it repeats, byte for byte, a prefix that is still kept. */
import { createHash } from "node:crypto";
import type { BilledUsage } from "./conversation.ts";
import { piecesOf, tokensOf } from "./tokens.ts";

export const MINUTE = 60_000;
export const HOUR: number = 60 * MINUTE;

/** Prices, as multiples of the price of uncached input. They are Anthropic's, and are used for every provider. */
const PRICE = { read: 0.1, write: 1.25, writeHour: 2 };

export interface PromptBlock {
  text: string;
  /** Makes the block a breakpoint: the prefix that ends with it is kept for this long after each use. */
  keepMs?: number;
  /** A setting that costs no tokens, but that the block must share with its cached copy. */
  salt?: string;
}

export type CacheRule = {
  /** Prompts of different scopes never share a prefix. */
  scope: string;
  /** No prefix of fewer tokens is cached. */
  minimum: number;
} & (
  | /** Every prefix is kept, at no charge, and hits are counted in whole steps. */ { keepMs: number; step: number }
  /** Only breakpoints are kept, and each looks this many blocks back for a hit, itself included. */
  | { lookback: number }
);

type PromptUsage = Omit<BilledUsage, "output" | "reasoning">;

interface Prefix {
  key: string;
  tokens: number;
  keepMs?: number;
}

export function createPromptCache(now: () => number): (blocks: PromptBlock[], rule: CacheRule) => PromptUsage {
  const kept = new Map<string, { usedAt: number; keepMs: number }>();

  const isKept = ({ key }: Prefix): boolean => {
    const entry = kept.get(key);
    return entry !== undefined && now() - entry.usedAt < entry.keepMs;
  };
  const keep = (prefix: Prefix): void => {
    const keepMs = Math.max(prefix.keepMs ?? 0, isKept(prefix) ? (kept.get(prefix.key)?.keepMs ?? 0) : 0);
    kept.set(prefix.key, { usedAt: now(), keepMs });
  };

  return (blocks, rule) => {
    const automatic = "step" in rule;
    const prefixes = prefixesOf(
      automatic ? blocks.flatMap(({ text }) => piecesOf(text).map((text) => ({ text, keepMs: rule.keepMs }))) : blocks,
      rule.scope,
    );
    const lookback = automatic ? 1 : rule.lookback;
    const hit = prefixes.findLast(
      (prefix, at) => isKept(prefix) && prefixes.slice(at, at + lookback).some(({ keepMs }) => keepMs),
    );
    const breakpoints = prefixes.filter(({ keepMs, tokens }) => keepMs && tokens >= rule.minimum);
    for (const prefix of hit ? [hit, ...breakpoints] : breakpoints) keep(prefix);

    const input = prefixes.at(-1)?.tokens ?? 0;
    const read = hit?.tokens ?? 0;
    if (automatic) return bill(input, read - (read % rule.step), 0, 0);
    const writtenUpTo = (last: Prefix | undefined): number => Math.max(0, (last?.tokens ?? 0) - read);
    const lastHour = breakpoints.findLast(({ keepMs }) => keepMs === HOUR);
    return bill(input, read, writtenUpTo(breakpoints.at(-1)), writtenUpTo(lastHour));
  };
}

function prefixesOf(blocks: PromptBlock[], scope: string): Prefix[] {
  let key = scope;
  let tokens = 0;
  return blocks.map(({ text, keepMs, salt = "" }) => {
    key = createHash("sha256")
      .update(key + salt)
      .update(text)
      .digest("base64");
    tokens += tokensOf(text);
    return { key, tokens, keepMs };
  });
}

function bill(input: number, cacheRead: number, cacheWrite: number, cacheWriteHour: number): PromptUsage {
  const billedInput =
    input -
    cacheRead -
    cacheWrite +
    cacheRead * PRICE.read +
    (cacheWrite - cacheWriteHour) * PRICE.write +
    cacheWriteHour * PRICE.writeHour;
  return { input, cacheRead, cacheWrite, cacheWriteHour, billedInput };
}
