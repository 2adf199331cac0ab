/** What a request may cost before it is sent, and what it is charged afterwards. */
import type { Json } from "../json.ts";
import { estimatedUsage } from "../prices.ts";
import type { Prompt, TokenUsage } from "../protocols/protocol.ts";
import type { ProviderRequest, UpstreamAttempt } from "./attempt.ts";

export interface SizedRequest extends ProviderRequest {
  prompt: Prompt;
  /** The request's length, from which its tokens are estimated; and apart from it, the bulk of its attachments. */
  size: { characters: number; attached: number };
}

/** What is reserved for an answer whose request sets no limit. More would let fewer calls run side by side. */
const USUAL_MAX_OUTPUT = 32_000;
/** If such an answer is cut off, it is assumed to have been written at this speed, up to the most that a model writes. */
const FASTEST_TOKENS_A_MS = 0.25;
const LONGEST_OUTPUT = 128_000;
/** A connection that is lost sooner than this is assumed to have been turned away before the model began. */
const BEGUN_AFTER_MS = 1000;
/** An attachment is assumed to cost as much as this many characters, or 1,000 tokens, however long its encoding is. */
const ATTACHMENT = 4000;
const ENCODED = /^(?:data:[^,]{0,100},)?[A-Za-z0-9+/_-]{256}/;

/** `expanded` is the body with what it refers to by id written out. */
export function withSize(request: ProviderRequest, expanded: Json = request.body): SizedRequest {
  return { ...request, prompt: request.protocol.prompt(expanded), size: sizeOf(expanded) };
}

function sizeOf(value: unknown, size = { characters: 0, attached: 0 }): SizedRequest["size"] {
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

function longestAnswer({ protocol, prompt }: SizedRequest, ranMs = 0): number {
  const unlimited = Math.min(LONGEST_OUTPUT, Math.max(USUAL_MAX_OUTPUT, Math.ceil(ranMs * FASTEST_TOKENS_A_MS)));
  return protocol.work === "generates" ? prompt.maxOutput || unlimited : 0;
}

/** The prompt, and all but one of the answers that the request asks for. */
export function leastUsage(request: SizedRequest): TokenUsage {
  const output = longestAnswer(request) * Math.max(0, request.prompt.choices - 1);
  return { ...estimatedUsage(request.size.characters, 0), output };
}

export function mostUsage(request: SizedRequest, ranMs = 0): TokenUsage {
  // Text can be twice as dense in tokens as usual, and what looks like an attachment can be text.
  const densest = 2 * (request.size.characters + request.size.attached);
  return { ...estimatedUsage(densest, 0), output: longestAnswer(request, ranMs) * Math.max(1, request.prompt.choices) };
}

/** The provider's own count where it finished, and otherwise no less than what crossed the wire. */
export function measuredUsage(
  { protocol, size }: SizedRequest,
  { reply, generated, failure }: UpstreamAttempt,
): TokenUsage {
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

/** A refusal is free. A provider does not say what a call that was cut off cost, so that is charged in full. */
export function chargedUsage(request: SizedRequest, attempt: UpstreamAttempt): TokenUsage | undefined {
  if (request.protocol.work === "counts") return undefined;
  if (!attempt.failure) return measuredUsage(request, attempt);
  if (!wasCutOff(attempt)) return undefined;
  const most = mostUsage(request, attempt.durationMs);
  const reported = request.protocol.answer(attempt.reply).usage;
  const output = Math.max(most.output, measuredUsage(request, attempt).output);
  return { ...(reported?.input ? reported : most), output };
}
