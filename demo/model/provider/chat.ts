/** Chat Completions: what a request may say, and what it means. */
import { z } from "zod";
import type { ProviderAccount } from "./account.ts";
import { chunksOf, completionOf } from "./chat-output.ts";
import { checkReasoning, extraContentSchema, reasoningDetailsSchema } from "./chat-reasoning.ts";
import { inputOf, type ScriptedMessage } from "./conversation.ts";
import { hostOf, type ModelHost, OWN_PARAMETERS } from "./hosts.ts";
import {
  blocksOf,
  cachingOf,
  commonSchema,
  contentSchema,
  demandCommonRules,
  demandStrictSchema,
  effortSchema,
  functionSchema,
  generationOf,
  openai,
  reasons,
} from "./openai.ts";
import {
  type Accepted,
  demand,
  demandPairedCalls,
  ignored,
  type ProviderProtocol,
  parseBody,
  textOf,
} from "./protocol.ts";

const callSchema = z.object({
  id: z.string().max(64),
  type: z.literal("function"),
  function: z.object({ name: z.string(), arguments: z.string() }),
  extra_content: extraContentSchema,
});

const messageSchema = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["system", "developer", "user"]), content: contentSchema }),
  z
    .object({
      role: z.literal("assistant"),
      content: contentSchema.nullish(),
      tool_calls: z.array(callSchema).min(1).optional(),
      reasoning_content: z.string().nullish(),
      reasoning_details: reasoningDetailsSchema,
    })
    .refine(({ content, tool_calls }) => tool_calls || (content ?? null) !== null, "needs content or tool_calls"),
  z.object({ role: z.literal("tool"), content: contentSchema, tool_call_id: z.string() }),
]);
export type ChatMessage = z.infer<typeof messageSchema>;

const HOSTS_PARAMETERS = Object.values(OWN_PARAMETERS).flat();

const requestSchema = z.strictObject({
  ...ignored(HOSTS_PARAMETERS.join(" ")),
  ...ignored("audio frequency_penalty logit_bias logprobs modalities moderation n parallel_tool_calls"),
  ...ignored("prediction presence_penalty response_format seed stop top_logprobs"),
  ...ignored("top_p verbosity web_search_options"),
  ...commonSchema.shape,
  messages: z.array(messageSchema).min(1),
  tools: z
    .array(z.strictObject({ type: z.literal("function"), function: functionSchema }))
    .max(128)
    .optional(),
  max_tokens: z.int().positive().nullish(),
  max_completion_tokens: z.int().positive().nullish(),
  reasoning_effort: effortSchema,
  thinking: z.looseObject({ type: z.enum(["enabled", "disabled"]) }).optional(),
});
export type ChatBody = z.infer<typeof requestSchema>;

/** With no `host`, the model's name decides which service answers. */
export function chat(host?: ModelHost): ProviderProtocol {
  return {
    vendor: openai,
    path: /\/chat\/completions$/,
    accept: ({ body }, account) => acceptChat(body, account, host),
  };
}

function acceptChat(request: unknown, account: ProviderAccount, chosen: ModelHost | undefined): Accepted {
  const body = parseBody(requestSchema, request);
  const host = hostOf(body.model, chosen);
  const messages = body.messages.map(messageOf);
  const functions = body.tools?.map((tool) => tool.function) ?? [];
  demandRules(body, host);
  demandPairedCalls(messages);
  const reasoningOf = checkReasoning(body, host, account);
  const blocks = [
    ...functions.map((tool) => ({ text: JSON.stringify(tool) })),
    ...body.messages.flatMap((message) => [
      ...blocksOf(message.role, message.content),
      ...(message.role === "assistant" ? (message.tool_calls ?? []) : []).map((call) => ({
        text: `${call.function.name}\n${call.function.arguments}`,
      })),
    ]),
  ];
  const tools = functions.map(({ name, parameters }) => ({ name, parameters: parameters ?? {} }));
  return {
    conversation: {
      model: body.model,
      tools: body.tool_choice === "none" ? [] : tools,
      messages,
      effort: body.reasoning_effort ?? undefined,
    },
    ...cachingOf(body, blocks),
    stream: body.stream === true,
    maxOutput: body.max_completion_tokens ?? body.max_tokens ?? undefined,
    whole: (answer) => completionOf(answer, host, reasoningOf(answer)),
    events: (answer) => chunksOf(answer, host, reasoningOf(answer), body.stream_options?.include_usage === true),
  };
}

function demandRules(body: ChatBody, host: ModelHost): void {
  for (const name of HOSTS_PARAMETERS)
    demand(!(name in body) || OWN_PARAMETERS[host].includes(name), `Unknown parameter: '${name}'.`);
  demand(
    host !== "openai" || body.store || !body.metadata,
    "The 'metadata' parameter is only allowed when 'store' is enabled.",
  );
  // These models reason unless they are told not to, so leaving the effort out is refused too.
  demand(
    generationOf(body.model) < 506 || !body.tools?.length || body.reasoning_effort === "none",
    `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. Use /v1/responses, or set reasoning_effort to 'none'.`,
  );
  demand(body.tools || !body.tool_choice, "tool_choice is only allowed when tools are given.");
  demand(!body.max_tokens || !reasons(body.model), `${body.model} takes max_completion_tokens, not max_tokens.`);
  demandCommonRules(body, body.reasoning_effort);
  for (const { function: tool } of body.tools ?? [])
    if (tool.strict) demandStrictSchema(tool.name, tool.parameters ?? {});
}

function messageOf(message: ChatMessage): ScriptedMessage {
  const text = textOf(message.content);
  if (message.role === "tool") return { role: "tool", text, callId: message.tool_call_id };
  if (message.role !== "assistant") return { role: message.role === "user" ? "user" : "system", text };
  const calls = (message.tool_calls ?? []).map(({ id, function: call }) => ({
    id,
    name: call.name,
    input: inputOf(call.arguments),
  }));
  return { role: "assistant", text, calls };
}
