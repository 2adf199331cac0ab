/**
 * A control tells a provider's fault from a request's: would a request of base's, as large as the one that failed, be
 * answered now?
 *
 * It is the request with which base opened a recorded trial, since that holds no signed or stored state that could have
 * expired, with filler added to make it as large. It is never larger than what has been answered before, because a
 * request that outgrows the model is the agent's own doing. Until base has a recording, the gateway writes one itself.
 */
import type { Protocol } from "../protocols/protocol.ts";
import { NATIVE_PROTOCOLS, routeOf } from "../protocols/routes.ts";
import type { RecordedCall } from "../replay/recording.ts";
import { bodyOf, type RequestDelivery } from "../replay/request.ts";
import type { ServedModel } from "../settings.ts";
import type { UpstreamAttempt } from "./attempt.ts";
import { isTransient, lacksEndpoint } from "./failures.ts";
import { type SizedRequest, withSize } from "./usage.ts";

export interface Control {
  /** Each is sent only if the host lacks the endpoint of the one before. */
  requests: SizedRequest[];
  /** If it has been answered before, a refusal now means that something changed at the provider. */
  answeredBefore: boolean;
  timeoutMs: number;
  /** How long base waited for it. */
  usualMs?: number;
}

/** Enough for a one-word answer. */
const SMALL_ANSWER_TOKENS = 64;
/** A shorter timeout would find a silent provider sooner, but would take a busy one for silent more often. */
const LEAST_TIMEOUT_MS = 20_000;
/** A busy worker can itself take this long over a call. */
const LEAST_WAIT_MS = 500;
/** How many times as long as base's slowest call a control may take, which leaves room for ordinary variation. */
const SLOWER_BY = 3;
/** The slowest that a provider is assumed to read a prompt. */
const CHARACTERS_READ_PER_MS = 10;
/** One token, and a little longer than a token of code, so that filler never overflows where the real text did not. */
const FILLER = " word";

function fillerOf(characters: number): string {
  const words = Math.floor(characters / FILLER.length);
  return words > 0 ? `Ignore these words:${FILLER.repeat(words)}` : "";
}

/** `answered` is the size of the largest request that this trial has had answered. */
export function controlFromBase(failed: SizedRequest, base: RecordedCall[], answered: number): Control | undefined {
  const { model } = failed;
  const known = base.filter(({ request, failure }) => request.model === model.name && !failure);
  const isAlike = ({ request }: RecordedCall): number => Number(request.endpoint === failed.protocol.path(model.id));
  const bestFirst = (a: RecordedCall, b: RecordedCall): number =>
    isAlike(b) - isAlike(a) || b.prompt.maxOutput - a.prompt.maxOutput || b.prompt.characters - a.prompt.characters;
  const [opening] = known.filter(({ prompt }) => prompt.opens).sort(bestFirst);
  const protocol = opening && routeOf(opening.request.endpoint)?.protocol;
  if (!protocol) return undefined;

  const largest = Math.max(answered, ...known.map(({ prompt }) => prompt.characters));
  const filler = fillerOf(Math.min(failed.size.characters, largest) - opening.prompt.characters);
  const body = filler ? protocol.withUserMessage(bodyOf(opening.request), filler) : bodyOf(opening.request);
  const { headers, streaming }: RequestDelivery = JSON.parse(opening.request.delivery);
  return {
    requests: [withSize({ model, protocol, body, headers, stream: streaming })],
    answeredBefore: true,
    timeoutMs: Math.max(LEAST_TIMEOUT_MS, ...known.map(({ durationMs }) => SLOWER_BY * durationMs)),
    usualMs: opening.durationMs,
  };
}

/** The control with only as much time as the agent waited, if that is far longer than it took for base. */
export function withinWait(control: Control, waitedMs = 0): Control | undefined {
  const isFair = waitedMs >= Math.max(LEAST_WAIT_MS, SLOWER_BY * (control.usualMs ?? Infinity));
  return isFair ? { ...control, timeoutMs: Math.min(control.timeoutMs, waitedMs) } : undefined;
}

/** A plain question with as long a prompt, and as much room for its answer, as the request that failed. */
export function controlLike(failed: SizedRequest, answered: number): Control {
  const { model, protocol: own, prompt, size } = failed;
  const filler = fillerOf(Math.min(size.characters, answered || Infinity));
  const protocols = new Set([...(own.work === "counts" ? [] : [own]), ...NATIVE_PROTOCOLS[model.provider.dialect]]);
  return {
    requests: [...protocols].map((protocol) => controlQuestion(model, protocol, failed, filler, prompt.maxOutput)),
    answeredBefore: false,
    timeoutMs: LEAST_TIMEOUT_MS + size.characters / CHARACTERS_READ_PER_MS,
  };
}

/** A question of a few tokens, to see whether the model answers at all. */
export function smallControlLike(failed: SizedRequest): Control {
  const requests = [controlQuestion(failed.model, failed.protocol, failed)];
  return { requests, answeredBefore: false, timeoutMs: LEAST_TIMEOUT_MS };
}

/** It is streamed if the request `like` was. */
export function controlQuestion(
  model: ServedModel,
  protocol: Protocol,
  like?: SizedRequest,
  filler = "",
  maxOutput = 0,
): SizedRequest {
  const text = `${filler}\nSay OK.`.trimStart();
  const body = protocol.question("Answer in one word.", text, Math.max(maxOutput, SMALL_ANSWER_TOKENS), like?.body);
  return withSize({ model, protocol, body, stream: Boolean(like?.stream && protocol.streaming), headers: {} });
}

export async function sendControl(
  [request, ...others]: SizedRequest[],
  timeoutMs: number,
  send: (request: SizedRequest, timeoutMs: number) => Promise<UpstreamAttempt>,
): Promise<UpstreamAttempt> {
  if (!request) throw new Error("A control needs a request");
  const attempt = await send(request, timeoutMs);
  if (!attempt.failure || !lacksEndpoint(attempt.failure) || others.length === 0) return attempt;
  const next = await sendControl(others, timeoutMs, send);
  return next.failure && !isTransient(next.failure) ? attempt : next;
}
