/** What a request may cost before it is sent, and what it is charged afterwards. */
import type { Json } from "../json.ts";
import { estimatedUsage } from "../prices.ts";
import type { Prompt, TokenUsage } from "../protocols/protocol.ts";
import type { Outbound, UpstreamAttempt } from "./attempt.ts";

export interface Sized extends Outbound {
  prompt: Prompt;
  /** The request's length, from which its tokens are estimated; and apart from it, the bulk of its attachments. */
  size: { characters: number; attached: number };
}

/** What is set aside for an answer whose request gives no limit. */
const USUAL_MAX_OUTPUT = 32_000;
/** Such an answer is taken to be longer once it has run for long enough, up to the most that any model writes. */
const FASTEST_TOKENS_A_MS = 0.25;
const LONGEST_OUTPUT = 128_000;
/** A connection that is lost sooner than this was turned away before the model began. */
const BEGUN_AFTER_MS = 1000;
/** An attachment costs about as much as this many characters, however long its encoding is. */
const ATTACHMENT = 4000;
const ENCODED = /^(?:data:[^,]{0,100},)?[A-Za-z0-9+/_-]{256}/;

/** `whole` is the body with what it refers to by id written out. */
export function sized(outbound: Outbound, whole: Json = outbound.body): Sized {
  return { ...outbound, prompt: outbound.protocol.prompt(whole), size: sizeOf(whole) };
}

function sizeOf(value: unknown, size = { characters: 0, attached: 0 }): Sized["size"] {
  if (typeof value === "object" && value !== null) {
    for (const inner of Object.values(value)) sizeOf(inner, size);
    return size;
  }
  const text = String(value ?? "");
  const attached = text.length > ATTACHMENT && ENCODED.test(text) ? text.length - ATTACHMENT : 0;
  size.characters += text.length - attached + 1;
  size.attached += attached;
  return size;
}

function longestAnswer({ protocol, prompt }: Sized, ranMs = 0): number {
  const unlimited = Math.min(LONGEST_OUTPUT, Math.max(USUAL_MAX_OUTPUT, Math.ceil(ranMs * FASTEST_TOKENS_A_MS)));
  return protocol.work === "generates" ? prompt.maxOutput || unlimited : 0;
}

/** The prompt, and all but one of the answers that the request asks for. */
export function leastUsage(request: Sized): TokenUsage {
  const output = longestAnswer(request) * Math.max(0, request.prompt.choices - 1);
  return { ...estimatedUsage(request.size.characters, 0), output };
}

export function mostUsage(request: Sized, ranMs = 0): TokenUsage {
  // Text can be twice as dense in tokens as usual, and what looks like an attachment can be text.
  const densest = 2 * (request.size.characters + request.size.attached);
  return { ...estimatedUsage(densest, 0), output: longestAnswer(request, ranMs) * Math.max(1, request.prompt.choices) };
}

/** The provider's own count where it finished, and otherwise no less than what crossed the wire. */
export function measuredUsage({ protocol, size }: Sized, { reply, generated, failure }: UpstreamAttempt): TokenUsage {
  const { usage, text, reasoning, toolCalls } = protocol.answer(reply);
  if (usage && !failure) return usage;
  const written = text.length + reasoning.length + (toolCalls.length > 0 ? JSON.stringify(toolCalls).length : 0);
  const estimated = estimatedUsage(size.characters, generated || written);
  return usage ? { ...usage, output: Math.max(usage.output, estimated.output) } : estimated;
}

/** Whether the model may have worked on a request whose answer never came whole. */
export function wasCutOff({ failure, events, durationMs }: UpstreamAttempt): boolean {
  if (!failure) return false;
  return events.length > 0 || (failure.status === 0 && !failure.unsent && durationMs >= BEGUN_AFTER_MS);
}

/** Nothing for a refusal. A provider does not say what a call that was cut off cost, so that is charged in full. */
export function chargedUsage(request: Sized, attempt: UpstreamAttempt): TokenUsage | undefined {
  if (request.protocol.work === "counts") return undefined;
  if (!attempt.failure) return measuredUsage(request, attempt);
  if (!wasCutOff(attempt)) return undefined;
  const most = mostUsage(request, attempt.durationMs);
  const told = request.protocol.answer(attempt.reply).usage;
  const output = Math.max(most.output, measuredUsage(request, attempt).output);
  return { ...(told?.input ? told : most), output };
}
