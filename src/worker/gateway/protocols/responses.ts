/** OpenAI Responses. A request gets here with what it refers to by id already written out. */
import { countOf, isObject, type Json, listOf, objectOf, objectsOf, stringOf } from "../json.ts";
import { COMPATIBLE_HOST_TOOLS, HIDDEN_FROM_MODEL, usageOf } from "./openai.ts";
import type { ConversationPart, Protocol, StreamEvent } from "./protocol.ts";
import { argumentsOf, halves, keysSet, plainText, typedEvent } from "./protocol.ts";

const LOCAL_TOOLS = /^(function|custom|namespace|local_shell|apply_patch|tool_search|computer(_use_preview)?)$/;
const ENDINGS = ["response.completed", "response.incomplete", "response.failed"];

export const responses: Protocol = {
  endpoint: "responses",
  path: () => "/responses",
  work: "generates",
  hasServiceTier: true,
  prompt: (body) => ({
    parts: [
      ...listOf(body.instructions).map((value): ConversationPart => ({ role: "system", value })),
      ...itemsOf(body.input).map(partOf),
    ],
    maxOutput: countOf(body.max_output_tokens),
    choices: 0,
  }),
  hiddenFromModel: new RegExp(
    String.raw`${HIDDEN_FROM_MODEL.source}|^input\.\d+\.(id$|internal_chat_message_metadata_passthrough)`,
  ),
  providerTools: (body) => [
    ...keysSet(body, [...COMPATIBLE_HOST_TOOLS, "background", "conversation", "prompt"]),
    ...[body, ...objectsOf(body.input)].flatMap(providerToolsIn),
  ],
  providerBody: (body, model, stream) => ({ ...body, model, ...(stream && { stream }) }),
  answer(reply) {
    const output = objectsOf(reply.output);
    const ofType = (type: string): Json[] => output.filter((item) => item.type === type);
    const usage = usageOf(reply.usage, "input_tokens", "output_tokens");
    return {
      version: stringOf(reply.model),
      usage: usage && { ...usage, webSearches: ofType("web_search_call").length },
      serviceTier: stringOf(reply.service_tier),
      text: plainText(ofType("message")),
      reasoning: plainText(ofType("reasoning").flatMap((item) => [...listOf(item.summary), ...listOf(item.content)])),
      toolCalls: output
        .filter((item) => stringOf(item.type).endsWith("_call"))
        .map((item) => ({
          id: stringOf(item.call_id ?? item.id),
          name: stringOf(item.name ?? item.type),
          input: argumentsOf(item.arguments ?? item.input ?? item.action ?? item.operation),
        })),
    };
  },
  isAnswer: (reply) => Array.isArray(reply.output) || "input_tokens" in reply,
  question: (instructions, input, maxTokens) => ({ instructions, input, max_output_tokens: maxTokens, store: false }),
  withUserMessage: (body, content) => ({ ...body, input: [...itemsOf(body.input), { role: "user", content }] }),
  streaming: { fold, unfold, isLast: (_event, data) => ENDINGS.includes(stringOf(data.type)) },
};

export const compaction: Protocol = {
  ...responses,
  path: () => "/responses/compact",
  hasServiceTier: false,
  streaming: undefined,
};

export function itemsOf(input: unknown): unknown[] {
  return typeof input === "string" ? [{ role: "user", content: input }] : listOf(input);
}

function partOf(item: unknown): ConversationPart {
  if (!isObject(item)) return { role: "user", value: item };
  const type = stringOf(item.type ?? "message");
  if (type.endsWith("_output")) return { role: "tool", value: item, callId: stringOf(item.call_id) };
  if (item.role === "system" || item.role === "developer") return { role: "system", value: item };
  return { role: item.role === "user" ? "user" : "assistant", value: item };
}

function providerToolsIn(holder: Json): string[] {
  return objectsOf(holder.tools).flatMap((tool) => {
    const type = stringOf(tool.type);
    const isLocal = LOCAL_TOOLS.test(type) || (type === "shell" && objectOf(tool.environment).type === "local");
    return isLocal ? providerToolsIn(tool) : [type];
  });
}

function fold(reply: Json, event: Json): number {
  const streamed = listOf(reply.output);
  if (event.type === "response.output_item.done") reply.output = [...streamed, event.item];
  if (isObject(event.response)) {
    // Some hosts leave the output out of the last event.
    const output = listOf(event.response.output);
    Object.assign(reply, event.response, { output: output.length > 0 ? output : streamed });
  }
  return stringOf(event.delta).length;
}

function unfold(reply: Json): StreamEvent[] {
  const opening = { ...reply, status: "in_progress", output: [], usage: null };
  return [
    { type: "response.created", response: opening },
    { type: "response.in_progress", response: opening },
    ...objectsOf(reply.output).flatMap((item, output_index) =>
      itemEvents(item).map((event) => ({ ...event, item_id: item.id, output_index })),
    ),
    { type: `response.${stringOf(reply.status) || "completed"}`, response: reply },
  ].map((event, sequence_number) => typedEvent({ ...event, sequence_number }));
}

function itemEvents(item: Json): Json[] {
  const around = (empty: Json, events: Json[]): Json[] => [
    { type: "response.output_item.added", item: { ...item, ...empty } },
    ...events,
    { type: "response.output_item.done", item },
  ];
  if (item.type === "function_call")
    return around({ arguments: "" }, textEvents("function_call_arguments", "arguments", item));
  if (item.type === "custom_tool_call")
    return around({ input: "" }, textEvents("custom_tool_call_input", "input", item));
  if (item.type !== "message") return around({}, []);
  const events = objectsOf(item.content).flatMap((part, content_index) =>
    [
      { type: "response.content_part.added", part: { ...part, text: "" } },
      ...(part.type === "output_text" ? textEvents("output_text", "text", part) : []),
      { type: "response.content_part.done", part },
    ].map((event) => ({ ...event, content_index })),
  );
  return around({ content: [] }, events);
}

function textEvents(name: string, key: string, holder: Json): Json[] {
  return [
    ...halves(stringOf(holder[key])).map((delta) => ({ type: `response.${name}.delta`, delta })),
    { type: `response.${name}.done`, [key]: holder[key] },
  ];
}
