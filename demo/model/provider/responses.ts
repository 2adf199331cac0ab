/** OpenAI Responses: what a request may say, and what it means. */
import { z } from "zod";
import type { ProviderAccount } from "./account.ts";
import { inputOf, type OfferedTool, type ScriptedAnswer, type ScriptedMessage } from "./conversation.ts";
import { hostOf, type ModelHost } from "./hosts.ts";
import {
  blocksOf,
  cachingOf,
  commonSchema,
  contentSchema,
  demandCommonRules,
  demandStrictSchema,
  effortSchema,
  functionSchema,
  openai,
  toolNameSchema,
} from "./openai.ts";
import type { PromptBlock } from "./prompt-cache.ts";
import {
  type Accepted,
  demand,
  demandUnique,
  ignored,
  ProviderError,
  type ProviderProtocol,
  parseBody,
  textOf,
} from "./protocol.ts";
import { demandOwnItems } from "./responses-items.ts";
import { eventsOf, type ResponseObject, responseOf } from "./responses-output.ts";

const callableSchemas = [
  functionSchema.extend({ type: z.literal("function"), ...ignored("defer_loading output_schema allowed_callers") }),
  z.looseObject({ type: z.literal("custom"), name: toolNameSchema }),
] as const;

const toolSchema = z.discriminatedUnion("type", [
  ...callableSchemas,
  z.looseObject({
    type: z.literal("namespace"),
    name: z.string(),
    tools: z.array(z.discriminatedUnion("type", callableSchemas)),
  }),
  z.looseObject({ type: z.enum(["tool_search", "web_search", "image_generation", "local_shell"]) }),
]);

const callShape = { id: z.string().optional(), call_id: z.string().max(64), name: z.string() };

const itemSchema = z.preprocess(
  (item) => ({ type: "message", ...(item as object) }),
  z.discriminatedUnion("type", [
    z.object({
      type: z.literal("message"),
      id: z.string().nullish(),
      role: z.enum(["system", "developer", "user", "assistant"]),
      content: contentSchema,
    }),
    z.object({ type: z.literal("additional_tools"), tools: z.array(toolSchema) }),
    z.object({ type: z.literal("function_call"), ...callShape, arguments: z.string() }),
    z.object({ type: z.literal("custom_tool_call"), ...callShape, input: z.string() }),
    z.object({
      type: z.enum(["function_call_output", "custom_tool_call_output"]),
      call_id: z.string(),
      output: contentSchema,
    }),
    z.object({
      type: z.literal("reasoning"),
      id: z.string().optional(),
      summary: z.array(z.unknown()),
      encrypted_content: z.string().nullish(),
    }),
  ]),
);
export type Item = z.infer<typeof itemSchema>;

const requestSchema = z.strictObject({
  ...ignored("background client_metadata context_management max_tool_calls moderation parallel_tool_calls"),
  ...ignored("text top_logprobs top_p truncation"),
  ...commonSchema.shape,
  input: z.preprocess(
    (input) => (typeof input === "string" ? [{ role: "user", content: input }] : input),
    z.array(itemSchema),
  ),
  instructions: z.string().nullish(),
  tools: z.array(toolSchema).default([]),
  include: z.array(z.string()).nullish(),
  max_output_tokens: z.int().min(16).nullish(),
  previous_response_id: z.string().nullish(),
  reasoning: z.object({ effort: effortSchema, summary: z.enum(["auto", "concise", "detailed"]).nullish() }).nullish(),
});
export type ResponsesBody = z.infer<typeof requestSchema>;

/** The conversation up to the end of each response that can be continued, by its account and id. */
export type Memory = Map<string, Item[]>;

/** What the HTTP endpoint and every WebSocket share. */
export interface ResponsesService {
  stored: Memory;
  /** With none, the model's name decides. */
  host?: ModelHost;
}

export function responses(service: ResponsesService): ProviderProtocol {
  return {
    vendor: openai,
    path: /\/responses$/,
    accept: ({ body }, account) => acceptResponse(body, account, service),
  };
}

/** `recent` is a WebSocket's own memory. It holds only the latest response, stored or not. */
export function acceptResponse(
  request: unknown,
  account: ProviderAccount,
  { stored, host }: ResponsesService,
  recent?: Memory,
): Accepted {
  const body = parseBody(requestSchema, request);
  const items = [...earlierItems(body, account, stored, recent), ...body.input];
  demandCommonRules(body, body.reasoning?.effort);
  demandOwnItems(body, account);
  demandUnique(
    items.flatMap((item) => ("id" in item && item.id) || []),
    "Item ids",
  );
  demandAnsweredCalls(items);
  const tools = [...body.tools, ...items.flatMap((item) => ("tools" in item ? item.tools : []))].flatMap(toolsOf);
  const instructions: Item[] = body.instructions
    ? [{ type: "message", role: "system", content: body.instructions }]
    : [];
  const prompt = [...instructions, ...items];

  const respond = (answer: ScriptedAnswer): ResponseObject => {
    const response = responseOf(body, tools, answer, account, hostOf(body.model, host));
    const all = [...items, ...response.output.map((item) => itemSchema.parse(item))];
    if (body.store !== false) stored.set(keyOf(account, response.id), all);
    recent?.clear();
    recent?.set(keyOf(account, response.id), all);
    return response;
  };
  return {
    conversation: {
      model: body.model,
      tools: body.tool_choice === "none" ? [] : tools,
      messages: messagesOf(prompt),
      effort: body.reasoning?.effort ?? undefined,
    },
    ...cachingOf(body, [
      ...body.tools.map((tool) => ({ text: JSON.stringify(tool) })),
      ...prompt.flatMap(blocksOfItem),
    ]),
    maxOutput: body.max_output_tokens ?? undefined,
    stream: body.stream === true,
    whole: respond,
    events: (answer) => eventsOf(respond(answer)),
  };
}

function keyOf(account: ProviderAccount, responseId: string): string {
  return `${account.id} ${responseId}`;
}

function earlierItems(
  { previous_response_id: id }: ResponsesBody,
  account: ProviderAccount,
  stored: Memory,
  recent?: Memory,
): Item[] {
  const items = id ? (recent?.get(keyOf(account, id)) ?? stored.get(keyOf(account, id))) : [];
  if (!items)
    throw new ProviderError(`Previous response with id '${id}' not found.`, 400, "previous_response_not_found");
  return items;
}

function demandAnsweredCalls(items: Item[]): void {
  const open = new Set<string>();
  for (const item of items) {
    if ("name" in item) open.add(item.call_id);
    else if ("output" in item)
      demand(open.delete(item.call_id), `No tool call found for the output of ${item.call_id}.`);
  }
  demand(open.size === 0, `No tool output found for function call ${[...open]}.`);
}

/** A script is shown the tools that it can call by their name alone. */
function toolsOf(tool: z.infer<typeof toolSchema>): OfferedTool[] {
  if (tool.type === "namespace") return tool.name === "functions" ? tool.tools.flatMap(toolsOf) : [];
  if (tool.type === "custom") return [{ name: tool.name }];
  if (tool.type !== "function") return [];
  if (tool.strict) demandStrictSchema(tool.name, tool.parameters ?? {});
  return [{ name: tool.name, parameters: tool.parameters ?? {} }];
}

function messagesOf(items: Item[]): ScriptedMessage[] {
  const messages: ScriptedMessage[] = [];
  for (const item of items) {
    if (item.type === "message") {
      const text = textOf(item.content);
      if (item.role === "assistant") messages.push({ role: "assistant", text, calls: [] });
      else messages.push({ role: item.role === "user" ? "user" : "system", text });
    } else if ("output" in item) messages.push({ role: "tool", text: textOf(item.output), callId: item.call_id });
    else if ("name" in item) {
      const call = { id: item.call_id, name: item.name, input: "input" in item ? item.input : inputOf(item.arguments) };
      const last = messages.at(-1);
      if (last?.role === "assistant") last.calls.push(call);
      else messages.push({ role: "assistant", text: "", calls: [call] });
    }
  }
  return messages;
}

function blocksOfItem(item: Item): PromptBlock[] {
  if (item.type === "message") return blocksOf(item.role, item.content);
  if (item.type === "additional_tools") return item.tools.map((tool) => ({ text: JSON.stringify(tool) }));
  if (item.type === "reasoning") return [{ text: "reasoning" }];
  if ("output" in item) return blocksOf("tool", item.output);
  return [{ text: `${item.name}\n${"input" in item ? item.input : item.arguments}` }];
}
