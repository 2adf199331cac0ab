/**
 * A control tells a provider's trouble from a request's: would a request of base's, as large as the one that failed,
 * be answered now?
 *
 * It is the request with which base opened a recorded trial, since that holds no signed or stored state that could have
 * expired, with filler added to make it as large. It is never larger than what has been answered before, because a
 * request that outgrows the model is the agent's own doing. Until base has a recording, the gateway writes one itself.
 */

import type { Protocol } from "../protocols/protocol.ts";
import { NATIVE, routeOf } from "../protocols/routes.ts";
import type { RecordedCall } from "../replay/recording.ts";
import { bodyOf, type RequestTransport } from "../replay/seen.ts";
import type { ServedModel } from "../settings.ts";
import type { UpstreamAttempt } from "./attempt.ts";
import { type Sized, sized } from "./bill.ts";
import { isTransient, lacksEndpoint } from "./failures.ts";

export interface Control {
  /** Each is sent only if the host lacks the endpoint of the one before. */
  requests: Sized[];
  /** Whether it has been answered before, so that a refusal now is a change at the provider. */
  proven: boolean;
  timeoutMs: number;
  /** How long base waited for it. */
  usualMs?: number;
}

const SMALL_ANSWER_TOKENS = 64;
const LEAST_TIMEOUT_MS = 20_000;
/** A busy worker can itself take this long over a call. */
const LEAST_WAIT_MS = 500;
/** How many times as long as base's slowest call a control may take. */
const SLOWER_BY = 3;
/** Providers read at least this many characters in a millisecond. */
const READING_SPEED = 10;
/** One token, and a little longer than a token of code, so that filler never overflows where the real text did not. */
const FILLER = " word";

function fillerOf(characters: number): string {
  const words = Math.floor(characters / FILLER.length);
  return words > 0 ? `Ignore these words:${FILLER.repeat(words)}` : "";
}

/** `answered` is the size of the largest request that this trial has had answered. */
export function controlOfBase(failed: Sized, base: RecordedCall[], answered: number): Control | undefined {
  const { target } = failed;
  const known = base.filter(({ seen, failure }) => seen.model === target.name && !failure);
  const isAlike = ({ seen }: RecordedCall): number =>
    Number(seen.endpoint === failed.protocol.path(target.model, false));
  const [opening] = known
    .filter(({ prompt }) => prompt.opens)
    .sort(
      (a, b) =>
        isAlike(b) - isAlike(a) || b.prompt.maxOutput - a.prompt.maxOutput || b.prompt.characters - a.prompt.characters,
    );
  const protocol = opening && routeOf(opening.seen.endpoint)?.protocol;
  if (!protocol) return undefined;

  const largest = Math.max(answered, ...known.map(({ prompt }) => prompt.characters));
  const filler = fillerOf(Math.min(failed.size.characters, largest) - opening.prompt.characters);
  const body = filler ? protocol.continued(bodyOf(opening.seen), filler) : bodyOf(opening.seen);
  const { headers, streaming }: RequestTransport = JSON.parse(opening.seen.delivery);
  return {
    requests: [sized({ target, protocol, body, headers, stream: streaming })],
    proven: true,
    timeoutMs: Math.max(LEAST_TIMEOUT_MS, ...known.map(({ durationMs }) => SLOWER_BY * durationMs)),
    usualMs: opening.durationMs,
  };
}

/** The control with only as long as the agent waited, where that is far longer than it took for base. */
export function withinWait(control: Control, waitedMs = 0): Control | undefined {
  const isFair = waitedMs >= Math.max(LEAST_WAIT_MS, SLOWER_BY * (control.usualMs ?? Infinity));
  return isFair ? { ...control, timeoutMs: Math.min(control.timeoutMs, waitedMs) } : undefined;
}

/** A plain question with as long a prompt, and as much room for its answer, as the request that failed. */
export function controlLike({ target, protocol: own, body, prompt, size, stream }: Sized, answered: number): Control {
  const filler = fillerOf(Math.min(size.characters, answered || Infinity));
  const protocols = new Set([...(own.work === "counts" ? [] : [own]), ...NATIVE[target.provider.dialect]]);
  return {
    requests: [...protocols].map((protocol) => question(target, protocol, { body, stream }, filler, prompt.maxOutput)),
    proven: false,
    timeoutMs: LEAST_TIMEOUT_MS + size.characters / READING_SPEED,
  };
}

/** A few tokens, for seeing that a model answers at all. */
export function smallControl(target: ServedModel, protocols: Protocol[] = NATIVE[target.provider.dialect]): Control {
  return {
    requests: protocols.map((protocol) => question(target, protocol)),
    proven: false,
    timeoutMs: LEAST_TIMEOUT_MS,
  };
}

export function smallControlLike(like: Sized): Control {
  return { ...smallControl(like.target), requests: [question(like.target, like.protocol, like)] };
}

function question(
  target: ServedModel,
  protocol: Protocol,
  like: Partial<Sized> = {},
  filler = "",
  maxOutput = 0,
): Sized {
  const text = `${filler}\nSay OK.`.trimStart();
  const body = protocol.question("Answer in one word.", text, Math.max(maxOutput, SMALL_ANSWER_TOKENS), like.body);
  return sized({ target, protocol, body, stream: Boolean(like.stream && protocol.streaming), headers: {} });
}

export async function sendControl(
  { requests: [request, ...others], timeoutMs, proven }: Control,
  send: (request: Sized, signal: AbortSignal) => Promise<UpstreamAttempt>,
): Promise<UpstreamAttempt> {
  if (!request) throw new Error("A control needs a request");
  const attempt = await send(request, AbortSignal.timeout(Math.ceil(timeoutMs)));
  if (!attempt.failure || !lacksEndpoint(attempt.failure) || others.length === 0) return attempt;
  const next = await sendControl({ requests: others, timeoutMs, proven }, send);
  return next.failure && !isTransient(next.failure) ? attempt : next;
}
