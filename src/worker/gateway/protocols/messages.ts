/** Anthropic Messages. */

import { sumOf } from "../../../stats/numbers.ts";
import { countOf, isObject, type Json, listOf, objectOf, objectsOf, parseObject, stringOf } from "../json.ts";
import { COMPATIBLE_HOST_TOOLS } from "./openai.ts";
import type { ConversationPart, Protocol, StreamEvent, TokenUsage } from "./protocol.ts";
import { halves, keysSet, plainText, typedEvent } from "./protocol.ts";

const LOCAL_TOOLS = /^(custom$|bash_|text_editor_|computer_|browser_toolset_|memory_|tool_search_tool_)/;

export const messages: Protocol = {
  endpoint: "messages",
  path: () => "/messages",
  work: "generates",
  prompt: (body) => ({
    parts: [
      ...listOf(body.system).map((value): ConversationPart => ({ role: "system", value })),
      ...listOf(body.messages).flatMap(partsOf),
    ],
    maxOutput: countOf(body.max_tokens),
    choices: 0,
  }),
  hiddenFromModel: /^metadata\./,
  providerTools(body) {
    const added = objectsOf(body.messages)
      .flatMap((message) => objectsOf(message.content))
      .flatMap((block) => (block.type === "tool_addition" ? objectsOf(objectOf(block.tool).definition) : []));
    return [
      ...keysSet(body, [...COMPATIBLE_HOST_TOOLS, "mcp_servers", "container", "fallbacks", "thread"]),
      ...[...objectsOf(body.tools), ...added]
        .map((tool) => stringOf(tool.type ?? "custom"))
        .filter((type) => !LOCAL_TOOLS.test(type)),
    ];
  },
  providerBody: (body, model, stream) => ({ ...body, model, ...(stream && { stream }) }),
  answer(reply) {
    const blocks = objectsOf(reply.content);
    return {
      version: stringOf(reply.model),
      usage: isObject(reply.usage) ? usageOf(reply.usage) : undefined,
      text: plainText(blocks.filter((block) => block.type === "text")),
      reasoning: plainText(blocks.flatMap((block) => block.thinking ?? [])),
      toolCalls: blocks
        .filter((block) => stringOf(block.type).endsWith("tool_use"))
        .map((block) => ({ id: stringOf(block.id), name: stringOf(block.name), input: objectOf(block.input) })),
    };
  },
  isAnswer: (reply) => Array.isArray(reply.content) || "input_tokens" in reply,
  question: (system, content, maxTokens) => ({ system, messages: [{ role: "user", content }], max_tokens: maxTokens }),
  withUserMessage: (body, content) => ({ ...body, messages: [...listOf(body.messages), { role: "user", content }] }),
  streaming: { fold, unfold, isLast: (_event, data) => data.type === "message_stop" },
};

export const messageTokens: Protocol = {
  ...messages,
  path: () => "/messages/count_tokens",
  work: "counts",
  streaming: undefined,
};

function partsOf(message: unknown): ConversationPart[] {
  if (!isObject(message) || listOf(message.content).length === 0) return [{ role: "user", value: message }];
  const role = message.role === "assistant" || message.role === "system" ? message.role : "user";
  return listOf(message.content).map((content) => {
    const { type, tool_use_id } = objectOf(content);
    const value = { ...message, content };
    return type === "tool_result" ? { role: "tool", value, callId: stringOf(tool_use_id) } : { role, value };
  });
}

/** Anthropic leaves cached tokens out of `input_tokens`, and what compaction used out of the totals. */
function usageOf(usage: Json): TokenUsage {
  const rounds = [usage, ...objectsOf(usage.iterations).filter((round) => round.type === "compaction")];
  const sum = (read: (round: Json) => unknown): number => sumOf(rounds, (round) => countOf(read(round)));
  const cached = sum((round) => round.cache_read_input_tokens);
  const written = sum((round) => round.cache_creation_input_tokens);
  return {
    input: sum((round) => round.input_tokens) + cached + written,
    cached,
    written,
    writtenForAnHour: sum((round) => objectOf(round.cache_creation).ephemeral_1h_input_tokens),
    output: sum((round) => round.output_tokens),
    reasoning: countOf(objectOf(usage.output_tokens_details).thinking_tokens),
    webSearches: countOf(objectOf(usage.server_tool_use).web_search_requests),
  };
}

function fold(reply: Json, event: Json): number {
  const blocks = objectsOf(reply.content);
  const block = blocks[countOf(event.index)] ?? {};
  switch (event.type) {
    case "message_start":
      Object.assign(reply, event.message);
      break;
    case "content_block_start":
      reply.content = [...blocks, event.content_block];
      break;
    case "content_block_delta":
      return mergeDelta(block, objectOf(event.delta));
    case "content_block_stop":
      if (block.partial_json) block.input = parseObject(stringOf(block.partial_json)) ?? {};
      delete block.partial_json;
      break;
    case "message_delta": {
      const known = Object.entries(objectOf(event.usage)).filter(([, value]) => value !== null);
      Object.assign(reply, event.delta, { usage: { ...objectOf(reply.usage), ...Object.fromEntries(known) } });
    }
  }
  return 0;
}

function mergeDelta(block: Json, { type: _type, citation, ...texts }: Json): number {
  if (citation) block.citations = [...listOf(block.citations), citation];
  for (const [key, text] of Object.entries(texts)) block[key] = stringOf(block[key]) + stringOf(text);
  return stringOf(texts.text ?? texts.thinking ?? texts.partial_json).length;
}

function unfold({ content, stop_reason, stop_sequence, ...message }: Json): StreamEvent[] {
  return [
    { type: "message_start", message: { ...message, content: [], stop_reason: null, stop_sequence: null } },
    ...objectsOf(content).flatMap((block, index) => {
      const [empty, deltas] = deltasOf(block);
      return [
        { type: "content_block_start", index, content_block: { ...block, ...empty } },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    }),
    { type: "message_delta", delta: { stop_reason, stop_sequence }, usage: message.usage },
    { type: "message_stop" },
  ].map(typedEvent);
}

function deltasOf(block: Json): [empty: Json, deltas: Json[]] {
  const pieces = (type: string, key: string, text: unknown): Json[] =>
    halves(stringOf(text)).map((piece) => ({ type, [key]: piece }));
  if (block.type === "text") return [{ text: "" }, pieces("text_delta", "text", block.text)];
  if (block.input) return [{ input: {} }, pieces("input_json_delta", "partial_json", JSON.stringify(block.input))];
  if (block.type !== "thinking") return [{}, []];
  const signature = { type: "signature_delta", signature: block.signature };
  return [{ thinking: "", signature: "" }, [...pieces("thinking_delta", "thinking", block.thinking), signature]];
}
