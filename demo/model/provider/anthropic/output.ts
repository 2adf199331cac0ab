/** Anthropic Messages: an answer as a message, and a message as the events that stream it. */

import type { BilledUsage, ScriptedAnswer } from "../conversation.ts";
import type { SentEvent } from "../protocol.ts";
import { piecesOf } from "../tokens.ts";
import type { DroppedBlock } from "./signatures.ts";
import type { Thinking } from "./thinking.ts";

type OutputBlock =
  | { type: "thinking"; thinking: string; signature: string }
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: unknown };

type TokenCounts = Pick<BilledUsage, "input" | "output"> & Partial<BilledUsage>;

interface OutputMessage extends Record<string, unknown> {
  content: OutputBlock[];
  usage: object;
}

/** The parts of a request that decide the form of its answer. */
export interface MessageOptions extends Pick<Thinking, "shows"> {
  sign(thinking: string): string;
  speed?: string | null;
  /** Given only if the request asked to be told. */
  dropped?: DroppedBlock[];
}

export function messageOf(answer: ScriptedAnswer, { shows, sign, speed, dropped }: MessageOptions): OutputMessage {
  const { id, model, text, reasoning, calls } = answer;
  const content: OutputBlock[] = [];
  if (reasoning && shows !== "nothing") {
    const thinking = shows === "text" ? reasoning : "";
    content.push({ type: "thinking", thinking, signature: sign(thinking) });
  }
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
    input_transformations: dropped,
    usage: {
      ...countsOf(answer.usage),
      output_tokens_details: { thinking_tokens: answer.usage.reasoning },
      speed: speed ?? undefined,
      iterations: iterationsOf(answer),
    },
  };
}

function countsOf({ input, output, cacheRead = 0, cacheWrite = 0, cacheWriteHour = 0 }: TokenCounts): object {
  return {
    input_tokens: input - cacheRead - cacheWrite,
    cache_read_input_tokens: cacheRead,
    cache_creation_input_tokens: cacheWrite,
    cache_creation: {
      ephemeral_5m_input_tokens: cacheWrite - cacheWriteHour,
      ephemeral_1h_input_tokens: cacheWriteHour,
    },
    output_tokens: output,
  };
}

/** Every round is listed, but the counts at the top level hold only those of type `message`. */
function iterationsOf({ iterations, usage }: ScriptedAnswer): object[] | undefined {
  if (iterations.length === 0) return undefined;
  return [
    ...iterations.map(({ type, model, ...counts }) => ({ type, model, ...countsOf(counts) })),
    { type: "message", ...countsOf(usage) },
  ];
}

export function eventsOf(message: OutputMessage): SentEvent[] {
  const { content, usage, stop_reason } = message;
  const start = {
    ...message,
    content: [],
    stop_reason: null,
    usage: { ...usage, output_tokens: 1, output_tokens_details: null, iterations: undefined },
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
          // A signature comes in one piece: clients keep only the last.
          { type: "signature_delta", signature: block.signature },
        ],
      };
  }
}
