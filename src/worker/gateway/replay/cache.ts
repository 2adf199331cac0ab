/** A replayed call leaves the provider's cache cold. This works out what the first live call would have used if not. */
import type { TokenUsage } from "../protocols/protocol.ts";
import { piecesOf, rankOf, type Seen } from "./seen.ts";

/** `last` is the latest replayed call to the same model, and `next` what the recorded trial used on its next one. */
export function warmed(
  seen: Seen,
  usage: TokenUsage,
  last: { seen: Seen; usage: TokenUsage },
  next?: TokenUsage,
): TokenUsage | undefined {
  const share = sharedPrefix(last.seen, seen);
  if (share === 0) return undefined;
  const caches = last.usage.cached + last.usage.written > 0;
  const warm = Math.min(next?.cached ?? (caches ? last.usage.input : 0), Math.floor(share * last.usage.input));
  const gained = Math.max(0, Math.min(warm, usage.input) - usage.cached);
  return { ...usage, cached: usage.cached + gained, written: Math.max(0, usage.written - gained) };
}

/** The share of `earlier` that `later` starts with, cache breakpoints aside, since they move with each request. */
function sharedPrefix(earlier: Seen, later: Seen): number {
  const promptOf = (seen: Seen): string[] =>
    piecesOf(seen)
      .filter(([[key]]) => rankOf(key) >= 0)
      .map(([, piece]) => piece.replace(/,?"(?:cache_control|prompt_cache_breakpoint)":\{[^{}]*\}/g, ""));
  const [before, now] = [promptOf(earlier), promptOf(later)];
  const parted = before.findIndex((piece, index) => piece !== now[index]);
  return parted < 0 ? 1 : before.slice(0, parted).join("").length / before.join("").length;
}
