/** Chat Completions: an answer as a completion, or as the chunks that stream it. */

import { inputText, type ScriptedAnswer } from "../conversation.ts";
import type { SentEvent } from "../protocol.ts";
import { piecesOf } from "../tokens.ts";
import type { CarriedReasoning } from "./chat-reasoning.ts";
import { type ModelHost, ownUsageOf } from "./hosts.ts";

/** OpenAI streams usage only when it is asked to. */
const ALWAYS_STREAM_USAGE: ModelHost[] = ["openrouter", "deepseek", "mistral"];

export function completionOf(
  answer: ScriptedAnswer,
  host: ModelHost,
  { text, details, firstCall }: CarriedReasoning,
): object {
  const calls = answer.calls.map((call, index) => ({
    id: `call_${call.id}`,
    type: "function",
    function: { name: call.name, arguments: inputText(call) },
    ...(index === 0 && firstCall),
  }));
  const message = {
    role: "assistant",
    content: calls.length > 0 ? answer.text || null : answer.text,
    refusal: null,
    ...(text && { [text.field]: text.value }),
    reasoning_details: details,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  return {
    ...envelopeOf(answer),
    object: "chat.completion",
    choices: [{ index: 0, message, logprobs: null, finish_reason: finishOf(answer) }],
    usage: usageOf(answer, host),
    ...(host === "groq" && { x_groq: { id: `req_${answer.id}` } }),
  };
}

export function chunksOf(
  answer: ScriptedAnswer,
  host: ModelHost,
  reasoning: CarriedReasoning,
  wantsUsage: boolean,
): SentEvent[] {
  const { text, details = [], firstCall } = reasoning;
  const envelope = { ...envelopeOf(answer), object: "chat.completion.chunk" };
  const usage = usageOf(answer, host);
  const chunk = (delta: object, finish_reason: string | null = null): object => ({
    ...envelope,
    choices: [{ index: 0, delta, finish_reason }],
  });
  const chunks = [
    chunk({ role: "assistant", content: "" }),
    ...(text ? ["", ...piecesOf(text.value, 64)].map((piece) => chunk({ [text.field]: piece })) : []),
    ...details.map((detail) => chunk({ reasoning_details: [detail] })),
    ...piecesOf(answer.text, 64).map((content) => chunk({ content })),
    ...answer.calls.flatMap((call, index) =>
      [
        {
          id: `call_${call.id}`,
          type: "function",
          function: { name: call.name, arguments: "" },
          ...(index === 0 && firstCall),
        },
        ...piecesOf(inputText(call), 256).map((piece) => ({ function: { arguments: piece } })),
      ].map((part) => chunk({ tool_calls: [{ index, ...part }] })),
    ),
    { ...chunk({}, finishOf(answer)), ...(host === "groq" && { x_groq: { id: `req_${answer.id}`, usage } }) },
    ...(wantsUsage || ALWAYS_STREAM_USAGE.includes(host) ? [{ ...envelope, choices: [], usage }] : []),
  ];
  return [...chunks, "[DONE]"].map((data) => ({ data }));
}

function envelopeOf({ id, model, createdS }: ScriptedAnswer): object {
  return { id: `chatcmpl-${id}`, created: createdS, model };
}

function usageOf({ usage }: ScriptedAnswer, host: ModelHost): object {
  return {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    total_tokens: usage.input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
    ...ownUsageOf(host, usage),
  };
}

function finishOf({ calls }: ScriptedAnswer): string {
  return calls.length > 0 ? "tool_calls" : "stop";
}
