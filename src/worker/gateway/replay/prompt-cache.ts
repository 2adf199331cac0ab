/** A replayed call leaves the provider's cache cold. This works out what the first live call would have used if not. */
import type { TokenUsage } from "../protocols/protocol.ts";
import type { RecordedCall } from "./recording.ts";
import { piecesOf, type RecordedRequest, readingOrderOf } from "./request.ts";

/** `last` is the latest replayed call to the same model, and `next` what the recorded trial used on its next one. */
export function usageWithWarmCache(
  request: RecordedRequest,
  usage: TokenUsage,
  last: RecordedCall,
  next?: TokenUsage,
): TokenUsage | undefined {
  const share = sharedPrefix(last.request, request);
  if (share === 0) return undefined;
  const caches = last.usage.cached + last.usage.written > 0;
  const warm = Math.min(next?.cached ?? (caches ? last.usage.input : 0), Math.floor(share * last.usage.input));
  const gained = Math.max(0, Math.min(warm, usage.input) - usage.cached);
  return { ...usage, cached: usage.cached + gained, written: Math.max(0, usage.written - gained) };
}

/** The share of `earlier` that `later` starts with, cache breakpoints aside, since they move with each request. */
function sharedPrefix(earlier: RecordedRequest, later: RecordedRequest): number {
  const promptOf = (request: RecordedRequest): string[] =>
    piecesOf(request)
      .filter(([[key]]) => readingOrderOf(key) >= 0)
      .map(([, piece]) => piece.replace(/,?"(?:cache_control|prompt_cache_breakpoint)":\{[^{}]*\}/g, ""));
  const [before, now] = [promptOf(earlier), promptOf(later)];
  const differsAt = before.findIndex((piece, index) => piece !== now[index]);
  return differsAt < 0 ? 1 : before.slice(0, differsAt).join("").length / before.join("").length;
}
