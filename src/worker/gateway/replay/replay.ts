/**
 * Answers from a recording while requests equal its own. Whether a call is replayed depends on the request alone and
 * never on the recorded answer, so a replayed answer is as fair a draw from the model as a live one.
 */
import type { Replayed } from "../../../domain/trial.ts";
import { parseObject } from "../json.ts";
import type { Usage } from "../protocols/protocol.ts";
import { type Comparison, differenceOf } from "./difference.ts";
import { policyRules } from "./noise.ts";
import type { RecordedCall, Recording, Seen } from "./recording.ts";
import { BLANK_TAPE } from "./tape.ts";

export interface Replay {
  /** The recorded answer to this request. After the first request with none, there is none for any. */
  take(seen: Seen): RecordedCall | undefined;
  /** What a live call would have used, had the replayed ones warmed the provider's cache. */
  warmed(seen: Seen, usage: Usage): Usage;
  report(): Replayed;
}

export interface ReplayOptions {
  mask: string[];
  places: Record<string, string>;
  calls?: number;
}

/** Calls that run side by side are recorded in the order of their ends, so one is looked for among the next few. */
const WINDOW = 64;

export function createReplay(recording: Recording, options: ReplayOptions): Replay {
  const unused = [...recording.calls];
  const policy = policyRules(options.mask);
  const settled = new Map<string, string>();
  const names = createNames();
  names.learn(Object.entries(options.places).map(([name, path]) => [recording.places[name] ?? path, path]));
  /** The last replayed request to each model whose cache is still cold, as this trial sent it. */
  const cold = new Map<string, { seen: Seen; usage: Usage }>();
  let taken = 0;
  let difference: string | undefined;

  function compare(call: RecordedCall, seen: Seen): [difference: string | undefined, Comparison] {
    const comparison: Comparison = {
      recordedAtMs: call.atMs,
      nowMs: Date.now(),
      policy,
      translate: names.translate,
      isSettled: (recorded, live) => settled.get(recorded) === live,
      renamed: [],
    };
    return [differenceOf(call.seen, seen, comparison), comparison];
  }

  function find(seen: Seen): RecordedCall | string {
    if (taken === options.calls) return "the trial was asked to go live here";
    const near = unused.slice(0, WINDOW);
    let first: string | undefined;
    for (const call of near.filter((recorded) => recorded.seen.parts.length === seen.parts.length)) {
      const [found, { renamed }] = compare(call, seen);
      first ??= found;
      if (found) continue;
      names.learn(renamed);
      for (const [index, piece] of call.seen.parts.entries()) settled.set(piece, seen.parts[index] ?? "");
      return call;
    }
    return first ?? (near[0] && compare(near[0], seen)[0]) ?? "the recorded trial had made its last call";
  }

  return {
    take(seen) {
      if (difference) return undefined;
      const found = find(seen);
      if (typeof found === "string") {
        difference = `Call ${taken + 1}: ${found}`;
        return undefined;
      }
      unused.splice(unused.indexOf(found), 1);
      taken++;
      if (!found.failure) cold.set(seen.model, { seen, usage: found.usage });
      const reply = JSON.stringify(found.reply);
      const translated = names.translate(reply);
      // A name can be split between two events, so a translated answer is streamed afresh.
      return translated === reply
        ? found
        : { ...found, reply: parseObject(translated) ?? found.reply, events: BLANK_TAPE };
    },
    warmed(seen, usage) {
      const last = cold.get(seen.model);
      const share = last ? sharedPrefix(last.seen, seen) : 0;
      if (!last || share === 0) return usage;
      cold.delete(seen.model);
      const next = unused.find((call) => call.seen.model === seen.model)?.usage;
      const caches = last.usage.cached + last.usage.written > 0;
      const warm = Math.min(next?.cached ?? (caches ? last.usage.input : 0), Math.floor(share * last.usage.input));
      const gained = Math.max(0, Math.min(warm, usage.input) - usage.cached);
      return { ...usage, cached: usage.cached + gained, written: Math.max(0, usage.written - gained) };
    },
    report() {
      const early =
        unused.length > 0 ? `Call ${taken + 1}: the recorded trial made it, and this one did not` : undefined;
      return { calls: taken, difference: difference ?? early };
    },
  };
}

/** The share of `earlier` that `later` starts with, cache breakpoints aside, since they move with each request. */
function sharedPrefix(earlier: Seen, later: Seen): number {
  const piecesOf = ({ tools, parts }: Seen): string[] =>
    [tools, ...parts].map((piece) => piece.replace(/,?"(?:cache_control|prompt_cache_breakpoint)":\{[^{}]*\}/g, ""));
  const [before, now] = [piecesOf(earlier), piecesOf(later)];
  const parted = before.findIndex((piece, index) => piece !== now[index]);
  return parted < 0 ? 1 : before.slice(0, parted).join("").length / before.join("").length;
}

function createNames(): { learn(pairs: [string, string][]): void; translate(text: string): string } {
  const names = new Map<string, string>();
  let pattern: RegExp | undefined;
  return {
    learn(pairs) {
      // Only what needs no escaping reads the same in a text, in JSON, and in the JSON of a tool call within that.
      const usable = pairs.filter(
        ([was, is]) => was !== is && /^[\w /.,:@+-]{1,300}$/.test(was) && !/["\\\n]/.test(is),
      );
      if (usable.length === 0) return;
      for (const [was, is] of usable.slice(0, 1000 - names.size)) names.set(was, is);
      const longestFirst = [...names.keys()].sort((a, b) => b.length - a.length);
      const choices = longestFirst.map((name) => name.replace(/[.+]/g, "\\$&")).join("|");
      pattern = new RegExp(String.raw`(?<=^|[^A-Za-z0-9]|\\[nt])(?:${choices})(?![A-Za-z0-9])`, "g");
    },
    translate: (text) => (pattern ? text.replace(pattern, (name) => names.get(name) ?? name) : text),
  };
}
