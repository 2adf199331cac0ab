/**
 * Answers from a recording while requests equal its own. Whether a call is replayed depends on the request alone and
 * never on the recorded answer, so a replayed answer is as fair a draw from the model as a live one.
 *
 * Some answers are signed, and a provider takes them back only after the very text that led to them, and only from the
 * same account. So a trial that goes live after one sends the recorded text in the place of its own noise. Where that
 * would give the model another trial's paths, ids or dates, the trial cannot go live at all.
 */
import type { Replayed } from "../../../domain/trial.ts";
import type { ModelCall } from "../call.ts";
import type { TokenUsage } from "../protocols/protocol.ts";
import { warmed } from "./cache.ts";
import { compareRequests, type Noise, pairsOf } from "./difference.ts";
import { createNames, translateAnswer } from "./names.ts";
import { policyRules } from "./noise.ts";
import { retaped, type Taken, timingNoise } from "./pacing.ts";
import type { Origin, RecordedCall, Recording } from "./recording.ts";
import { type Place, type Seen, seenOf } from "./seen.ts";
import { createSubstitutions } from "./substitutions.ts";

export interface Replay {
  /** The recorded answer to this request. After the first request with none, there is none for any. */
  take(call: ModelCall): ReplayedCall | undefined;
  /** The call as the provider must get it, or why it cannot be made after the replayed ones. */
  goLive(call: ModelCall): ModelCall | string;
  /** Whether a request may hold replayed answers, so that replay could be why a provider refuses it. */
  isBehind(call: ModelCall): boolean;
  /** What a live call would have used, had the replayed ones warmed the provider's cache. */
  warmed(call: ModelCall, usage: TokenUsage): TokenUsage;
  /** Where the calls of this trial's own recording count as made. */
  origin(): Origin;
  report(): Replayed;
}

export interface ReplayedCall {
  /** For the agent. */
  answer: RecordedCall;
  /** For this trial's own recording, where a signature stays with the request that it was made for. */
  kept: RecordedCall;
}

export interface ReplayOptions extends Origin {
  mask: string[];
  calls?: number;
}

/** Calls that run side by side can begin in another order, so one is looked for among the next few. */
const WINDOW = 64;
const SIGNED = /"signature":"[^"]|"redacted_thinking"/;

export function createReplay(recording: Recording, options: ReplayOptions): Replay {
  const unused = [...recording.calls];
  const taken: Taken[] = [];
  const policy = policyRules(options.mask);
  const isSigned = recording.calls.some(({ reply }) => SIGNED.test(JSON.stringify(reply)));
  const settled = new Map<string, [recorded?: string, live?: string]>();
  const substitutions = createSubstitutions();
  const noiseKinds = new Set<string>();
  const names = createNames();
  names.learn(Object.entries(options.places).map(([name, path]) => [recording.places[name] ?? path, path]));
  /** The last replayed request to each model whose cache is still cold, as the provider would have got it. */
  const cold = new Map<string, RecordedCall>();
  /** Whether the model would act on something that differs between the two trials. */
  let renamed = false;
  let difference: string | undefined;

  function find({ protocol, atMs }: ModelCall, seen: Seen): [RecordedCall, Noise[]] | string {
    if (taken.length === options.calls) return "the trial was asked to go live here";
    const isSettled = (place: Place, recorded: string, live: string): boolean => {
      const known = settled.get(place.join());
      return known?.[0] === recorded && known[1] === live;
    };
    const near = unused.slice(0, WINDOW);
    const alike = near.filter((recorded) => lengthOf(recorded.seen) === lengthOf(seen));
    let first: string | undefined;
    for (const recorded of alike.length > 0 ? alike : near.slice(0, 1)) {
      const comparer = { protocol, recordedAtMs: recorded.atMs, nowMs: atMs, policy, names, substitutions, isSettled };
      const found = compareRequests(recorded.seen, seen, comparer);
      if (typeof found !== "string") return [recorded, found];
      first ??= found;
    }
    return first ?? "the recorded trial had made its last call";
  }

  function learn(noise: Noise): void {
    const quoted = noise.masked.filter(({ rule }) => rule.quoted);
    substitutions.add(noise);
    names.learn(quoted.map(({ recorded, live }) => [recorded, live]));
    for (const kind of noise.kinds) noiseKinds.add(kind);
    renamed ||= noise.translated || quoted.length > 0;
  }

  function translated({ protocol }: ModelCall, recorded: RecordedCall): RecordedCall {
    const reply = translateAnswer(recorded.reply, names);
    if (recorded.failure || JSON.stringify(reply) === JSON.stringify(recorded.reply)) return recorded;
    renamed = true;
    // A name can be split between two events, so a translated answer is streamed afresh.
    const events = recorded.events.length > 0 ? (protocol.streaming?.unfold(reply) ?? []) : [];
    return { ...recorded, reply, events: retaped(events, recorded) };
  }

  const isBehind: Replay["isBehind"] = ({ prompt }) =>
    taken.length > 0 && prompt.parts.some(({ role }) => role === "assistant");

  return {
    take(call) {
      if (difference) return undefined;
      const seen = seenOf(call);
      const found = find(call, seen);
      if (typeof found === "string") {
        difference = `Call ${taken.length + 1}: ${found}`;
        return undefined;
      }
      const [recorded, noise] = found;
      noise.forEach(learn);
      for (const { place, before, now } of pairsOf(recorded.seen, seen)) settled.set(place.join(), [before, now]);
      for (const kind of timingNoise({ call: recorded, atMs: call.atMs }, taken, unused)) noiseKinds.add(kind);
      unused.splice(unused.indexOf(recorded), 1);
      taken.push({ call: recorded, atMs: call.atMs });
      const answer = translated(call, recorded);
      const kept = isSigned ? recorded : { ...answer, seen, atMs: call.atMs };
      if (!recorded.failure) cold.set(seen.model, kept);
      return { answer, kept };
    },
    goLive(call) {
      if (!isSigned || !isBehind(call)) return call;
      if (recording.account !== options.account) return "The replayed answers were signed for another account.";
      if (renamed) return "The replayed answers were signed for a prompt with other paths, ids or dates.";
      const expanded = substitutions.undo(call.expanded);
      return { ...call, body: expanded, expanded };
    },
    isBehind,
    warmed(call, usage) {
      const { name } = call.target;
      const last = cold.get(name);
      const warm = last && warmed(seenOf(call), usage, last, unused.find(({ seen }) => seen.model === name)?.usage);
      if (warm) cold.delete(name);
      return warm ?? usage;
    },
    origin() {
      const { places, account } = isSigned && taken.length > 0 ? recording : options;
      return { places, account };
    },
    report() {
      const early = `Call ${taken.length + 1}: the recorded trial made it, and this one did not`;
      return {
        calls: taken.length,
        difference: difference ?? (unused.length > 0 ? early : undefined),
        ...(noiseKinds.size > 0 && { noise: [...noiseKinds] }),
      };
    },
  };
}

function lengthOf({ fields }: Seen): number {
  return fields.flatMap(([, pieces]) => pieces).length;
}
