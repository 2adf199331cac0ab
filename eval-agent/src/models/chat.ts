import OpenAI from "openai";
import type { ChatCompletionMessageParam } from "openai/resources/chat/completions";
import type { Message, ToolCall } from "../conversation.ts";
import { type ReasoningDelta, reasoningFor, reasoningOf } from "./chat-reasoning.ts";
import { BrokenReply, catchBrokenStream, type ModelChoice, type ModelConnection, type ModelReply } from "./model.ts";
import { cacheFields } from "./openai-cache.ts";

const STOPS: Record<string, ModelReply["stop"]> = { length: "output-limit", content_filter: "refused" };

/** OpenAI's Chat Completions, which most other servers speak too. */
export function connect(choice: ModelChoice): ModelConnection {
  const client = new OpenAI();
  return {
    async respond({ system, tools, messages }, { signal, onText }) {
      const stream = await client.chat.completions.create(
        {
          model: choice.name,
          messages: [{ role: "system", content: system }, ...messages.map((message) => toWire(choice, message))],
          ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
          reasoning_effort: choice.effort,
          ...cacheFields(choice, system),
          stream: true,
          stream_options: { include_usage: true },
        },
        { signal },
      );
      return collect(choice.name, catchBrokenStream(stream), onText);
    },
  };
}

function toWire(choice: ModelChoice, message: Message): ChatCompletionMessageParam {
  if (message.role === "user") return { role: "user", content: message.text };
  if (message.role === "tool") return { role: "tool", tool_call_id: message.call.id, content: message.text };
  const reasoning = reasoningFor(choice, message);
  if (message.calls.length === 0) return { role: "assistant", content: message.text, ...reasoning.message };
  return {
    role: "assistant",
    content: message.text || null,
    ...reasoning.message,
    tool_calls: message.calls.map(({ id, ...call }, at) => ({
      id,
      type: "function",
      function: call,
      ...reasoning.calls[at],
    })),
  };
}

async function collect(
  model: string,
  stream: AsyncIterable<OpenAI.ChatCompletionChunk>,
  onText: (text: string) => void,
): Promise<ModelReply> {
  const calls = new Map<number, ToolCall>();
  const deltas: ReasoningDelta[] = [];
  let text = "";
  let finish: string | undefined;
  let usage: OpenAI.CompletionUsage | undefined;
  for await (const chunk of stream) {
    const choice = chunk.choices?.[0];
    usage = chunk.usage ?? usage;
    finish = choice?.finish_reason ?? finish;
    if (choice?.delta) deltas.push(choice.delta);
    if (choice?.delta?.content) {
      text += choice.delta.content;
      onText(choice.delta.content);
    }
    for (const part of choice?.delta?.tool_calls ?? []) {
      const call = calls.get(part.index) ?? { id: "", name: "", arguments: "" };
      call.id ||= part.id ?? "";
      call.name ||= part.function?.name ?? "";
      call.arguments += part.function?.arguments ?? "";
      calls.set(part.index, call);
    }
  }
  // Some compatible servers give a call no id.
  for (const [index, call] of calls) call.id ||= `call_${index}`;
  if (!finish) throw new BrokenReply();
  return {
    message: {
      role: "assistant",
      text,
      calls: [...calls.values()],
      chatReasoning: reasoningOf(model, deltas, [...calls.keys()]),
    },
    usage: {
      input: usage?.prompt_tokens ?? 0,
      cached: usage?.prompt_tokens_details?.cached_tokens ?? 0,
      output: usage?.completion_tokens ?? 0,
    },
    stop: STOPS[finish] ?? "complete",
  };
}
