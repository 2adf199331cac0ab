/** OpenAI Chat Completions. */
import { countOf, isObject, type Json, listOf, objectOf, objectsOf, parseObject, stringOf } from "../json.ts";
import { COMPATIBLE_HOST_TOOLS, HIDDEN_FROM_MODEL, usageOf } from "./openai.ts";
import type { ConversationPart, Protocol, StreamEvent } from "./protocol.ts";
import { argumentsOf, halves, keysSet, plainText } from "./protocol.ts";

const ROLES = new Map<unknown, ConversationPart["role"]>([
  ["system", "system"],
  ["developer", "system"],
  ["assistant", "assistant"],
  ["tool", "tool"],
  ["function", "tool"],
]);
/** The text fields that a stream sends in pieces. */
const APPENDED = ["content", "refusal", "reasoning_content", "reasoning", "arguments", "input", "text", "summary"];
const DONE = "[DONE]";

export const chat: Protocol = {
  endpoint: "chat",
  path: () => "/chat/completions",
  work: "generates",
  hasServiceTier: true,
  prompt: (body) => ({
    parts: listOf(body.messages).map(partOf),
    maxOutput: Math.max(countOf(body.max_completion_tokens), countOf(body.max_tokens)),
    choices: countOf(body.n),
  }),
  hiddenFromModel: HIDDEN_FROM_MODEL,
  providerTools: (body) => [
    ...keysSet(body, COMPATIBLE_HOST_TOOLS),
    ...(body.web_search_options ? ["web_search"] : []),
    ...objectsOf(body.tools)
      .map((tool) => stringOf(tool.type ?? "function"))
      .filter((type) => type !== "function" && type !== "custom"),
  ],
  providerBody: (body, model, stream) =>
    stream
      ? { ...body, model, stream, stream_options: { ...objectOf(body.stream_options), include_usage: true } }
      : { ...body, model },
  answer(reply) {
    const messages = objectsOf(reply.choices).map((choice) => objectOf(choice.message));
    return {
      version: stringOf(reply.model),
      usage: usageOf(reply.usage, "prompt_tokens", "completion_tokens"),
      serviceTier: stringOf(reply.service_tier),
      text: plainText(messages.map((message) => message.content ?? message.refusal)),
      reasoning: plainText(messages.flatMap((message) => message.reasoning_content ?? message.reasoning ?? [])),
      toolCalls: messages
        .flatMap((message) => objectsOf(message.tool_calls))
        .map((call) => {
          const tool = objectOf(call.function ?? call.custom);
          return { id: stringOf(call.id), name: stringOf(tool.name), input: argumentsOf(tool.arguments ?? tool.input) };
        }),
    };
  },
  isAnswer: (reply) => Array.isArray(reply.choices),
  question: (system, prompt, maxTokens, like) => ({
    messages: [
      { role: "system", content: system },
      { role: "user", content: prompt },
    ],
    [like?.max_tokens ? "max_tokens" : "max_completion_tokens"]: maxTokens,
  }),
  withUserMessage: (body, content) => ({ ...body, messages: [...listOf(body.messages), { role: "user", content }] }),
  streaming: {
    fold,
    unfold,
    isLast: ({ data }) => data === DONE,
    isWhole: (reply) => objectsOf(reply.choices).some((choice) => choice.finish_reason),
    isExtra({ data }, body) {
      if (objectOf(body.stream_options).include_usage || !data.includes("total_tokens")) return false;
      return listOf(parseObject(data)?.choices).length === 0;
    },
  },
};

function partOf(message: unknown): ConversationPart {
  if (!isObject(message)) return { role: "user", value: message };
  return { role: ROLES.get(message.role) ?? "user", value: message, callId: stringOf(message.tool_call_id) };
}

/** This runs for every event, so it avoids object spreads, which leave garbage in Node 20's old generation. */
function fold(reply: Json, event: Json): number {
  const generated = mergeDelta(reply, event);
  reply.object = "chat.completion";
  for (const choice of objectsOf(reply.choices)) objectOf(choice.message).content ??= null;
  return generated;
}

/** Merges a delta: text is appended, and a list's entries are matched by their `index`. */
function mergeDelta(whole: Json, delta: Json): number {
  let generated = 0;
  for (const [name, value] of Object.entries(delta)) {
    const key = name === "delta" ? "message" : name;
    if (typeof value === "string" && APPENDED.includes(key)) {
      whole[key] = stringOf(whole[key]) + value;
      generated += value.length;
    } else if (Array.isArray(value)) {
      const unnumbered = key === "choices" ? 0 : undefined;
      for (const entry of objectsOf(value))
        generated += mergeDelta(entryAt(whole, key, entry.index ?? unnumbered), entry);
    } else if (isObject(value) && key !== "__proto__") {
      whole[key] ??= {};
      generated += mergeDelta(objectOf(whole[key]), value);
    } else if (value !== null && value !== "") whole[key] = value;
  }
  return generated;
}

function entryAt(parent: Json, key: string, index: unknown): Json {
  const list = listOf(parent[key]) as Json[];
  parent[key] = list;
  const known = index === undefined ? undefined : list.find((entry) => entry.index === index);
  const entry = known ?? { index };
  if (!known) list.push(entry);
  return entry;
}

function unfold({ choices, usage, ...head }: Json): StreamEvent[] {
  const chunks = objectsOf(choices).flatMap(({ message, finish_reason }, index) => {
    const { content, tool_calls, ...opening } = objectOf(message);
    const deltas = [
      opening,
      ...halves(stringOf(content)).map((piece) => ({ content: piece })),
      ...objectsOf(tool_calls).flatMap(callDeltas),
    ];
    return [
      ...deltas.map((delta) => ({ choices: [{ index, delta, finish_reason: null }] })),
      { choices: [{ index, delta: {}, finish_reason }] },
    ];
  });
  return [...chunks, ...(usage ? [{ choices: [], usage }] : [])]
    .map((chunk) => JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk }))
    .concat(DONE)
    .map((data) => ({ data }));
}

function callDeltas(call: Json, index: number): Json[] {
  if (!isObject(call.function)) return [{ tool_calls: [{ ...call, index }] }];
  return [
    { ...call, function: { ...call.function, arguments: "" } },
    ...halves(stringOf(call.function.arguments)).map((piece) => ({ function: { arguments: piece } })),
  ].map((delta) => ({ tool_calls: [{ ...delta, index }] }));
}
