/** Anthropic Messages: an answer as a message, and a message as the events that stream it. */
import { digestOf } from "../../../src/domain/digest.ts";
import type { Answer } from "./conversation.ts";
import type { StreamEvent } from "./protocol.ts";
import { piecesOf } from "./tokens.ts";

type OutputBlock =
  | { type: "thinking"; thinking: string; signature: string }
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: unknown };

interface OutputMessage extends Record<string, unknown> {
  content: OutputBlock[];
  usage: object;
}

export function signatureOf(thinking: string): string {
  return digestOf(`thinking ${thinking}`);
}

export function messageOf(
  model: string,
  { id, text, reasoning, calls, usage }: Answer,
  thinks: boolean,
): OutputMessage {
  const content: OutputBlock[] = [];
  if (thinks && reasoning) content.push({ type: "thinking", thinking: reasoning, signature: signatureOf(reasoning) });
  if (text) content.push({ type: "text", text });
  for (const { id, name, input } of calls) content.push({ type: "tool_use", id: `toolu_${id}`, name, input });
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content,
    stop_reason: calls.length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: {
      input_tokens: usage.input - usage.cacheRead - usage.cacheWrite,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite,
      cache_creation: {
        ephemeral_5m_input_tokens: usage.cacheWrite - usage.cacheWriteHour,
        ephemeral_1h_input_tokens: usage.cacheWriteHour,
      },
      output_tokens: usage.output,
      output_tokens_details: { thinking_tokens: usage.reasoning },
    },
  };
}

export function eventsOf(message: OutputMessage): StreamEvent[] {
  const { content, usage, stop_reason } = message;
  const start = {
    ...message,
    content: [],
    stop_reason: null,
    usage: { ...usage, output_tokens: 1, output_tokens_details: null },
  };
  const events = [
    { type: "message_start", message: start },
    { type: "ping" },
    ...content.flatMap((block, index) => {
      const { empty, deltas } = streamOf(block);
      return [
        { type: "content_block_start", index, content_block: { ...block, ...empty } },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    }),
    {
      type: "message_delta",
      delta: { stop_reason, stop_sequence: null },
      usage: { ...usage, cache_creation: undefined },
    },
    { type: "message_stop" },
  ];
  return events.map((data) => ({ event: data.type, data }));
}

/** The block as it starts, and the deltas that fill it. */
function streamOf(block: OutputBlock): { empty: object; deltas: object[] } {
  const deltas = (type: string, field: string, text: string): object[] =>
    piecesOf(text, 256).map((piece) => ({ type, [field]: piece }));
  switch (block.type) {
    case "text":
      return { empty: { text: "" }, deltas: deltas("text_delta", "text", block.text) };
    case "tool_use":
      return { empty: { input: {} }, deltas: deltas("input_json_delta", "partial_json", JSON.stringify(block.input)) };
    case "thinking":
      return {
        empty: { thinking: "", signature: "" },
        deltas: [
          ...deltas("thinking_delta", "thinking", block.thinking),
          ...deltas("signature_delta", "signature", block.signature),
        ],
      };
  }
}
