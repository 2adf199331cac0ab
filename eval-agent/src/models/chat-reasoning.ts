/**
 * Chat Completions has no field for reasoning, so DeepSeek, OpenRouter and Google each stream one of their own, and
 * refuse a tool result whose call comes back without it.
 */
import type { AssistantMessage, ChatReasoning } from "../conversation.ts";
import type { ModelChoice } from "./model.ts";

type Detail = NonNullable<ChatReasoning["message"]["reasoning_details"]>[number];

export interface ReasoningDelta {
  reasoning_content?: string | null;
  reasoning_details?: Detail[] | null;
  tool_calls?: { index: number; extra_content?: unknown }[];
}

/** The kinds of detail that OpenRouter streams in pieces, and the field that each piece adds to. */
const STREAMED_FIELDS: Record<string, string> = { "reasoning.text": "text", "reasoning.summary": "summary" };

/** `callIndexes` are the indexes that the stream gave to the reply's calls, in the order of those calls. */
export function reasoningOf(model: string, deltas: ReasoningDelta[], callIndexes: number[]): ChatReasoning | undefined {
  const texts = deltas.flatMap((delta) => delta.reasoning_content ?? []);
  const details = deltas.flatMap((delta) => delta.reasoning_details ?? []);
  const extras = deltas.flatMap((delta) => delta.tool_calls ?? []).filter((part) => part.extra_content);
  if (texts.length + details.length + extras.length === 0) return undefined;
  return {
    model,
    message: {
      ...(texts.length > 0 && { reasoning_content: texts.join("") }),
      ...(details.length > 0 && { reasoning_details: joined(details) }),
    },
    calls: callIndexes.map((index) => ({
      extra_content: extras.findLast((part) => part.index === index)?.extra_content,
    })),
  };
}

/** A signature comes with the last piece of the text that it signs. */
function joined(pieces: Detail[]): Detail[] {
  const details: Detail[] = [];
  for (const piece of pieces) {
    const last = details.at(-1);
    const field = STREAMED_FIELDS[piece.type];
    if (field && last?.type === piece.type && last.index === piece.index && !last.signature) {
      last[field] = `${last[field] ?? ""}${piece[field] ?? ""}`;
      if (piece.signature) last.signature = piece.signature;
    } else details.push({ ...piece });
  }
  return details;
}

/** Reasoning goes back only to the model that gave it, since another may refuse the field or the signature. */
export function reasoningFor(
  { name, profile }: ModelChoice,
  { chatReasoning }: AssistantMessage,
): Omit<ChatReasoning, "model"> {
  const own = chatReasoning?.model === name ? chatReasoning : undefined;
  return {
    message: { ...(profile.needsReasoningContent && { reasoning_content: "" }), ...own?.message },
    calls: own?.calls ?? [],
  };
}
