/** OpenAI Chat Completions. */
import { z } from "zod";
import { type Answer, inputOf, inputText, type Message } from "./conversation.ts";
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
  reasons,
} from "./openai.ts";
import { demand, demandPairedCalls, ignored, type Protocol, parseBody, type StreamEvent, textOf } from "./protocol.ts";
import { piecesOf } from "./tokens.ts";

const callSchema = z.object({
  id: z.string().max(64),
  type: z.literal("function"),
  function: z.object({ name: z.string(), arguments: z.string() }),
});

const messageSchema = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["system", "developer", "user"]), content: contentSchema }),
  z
    .object({
      role: z.literal("assistant"),
      content: contentSchema.nullish(),
      tool_calls: z.array(callSchema).min(1).optional(),
    })
    .refine(({ content, tool_calls }) => tool_calls || (content ?? null) !== null, "needs content or tool_calls"),
  z.object({ role: z.literal("tool"), content: contentSchema, tool_call_id: z.string() }),
]);

const requestSchema = z.strictObject({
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
});
type Body = z.infer<typeof requestSchema>;

export const chat: Protocol = {
  vendor: openai,
  path: /\/chat\/completions$/,
  accept(request) {
    const body = parseBody(requestSchema, request.body);
    const messages = body.messages.map(messageOf);
    const functions = body.tools?.map((tool) => tool.function) ?? [];
    demandRules(body);
    demandPairedCalls(messages);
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
      whole: (answer) => completionOf(answer),
      events: (answer) => chunksOf(body, answer),
    };
  },
};

function demandRules(body: Body): void {
  demand(body.store || !body.metadata, "The 'metadata' parameter is only allowed when 'store' is enabled.");
  demand(body.tools || !body.tool_choice, "tool_choice is only allowed when tools are given.");
  demand(!body.max_tokens || !reasons(body.model), `${body.model} takes max_completion_tokens, not max_tokens.`);
  demandCommonRules(body, body.reasoning_effort);
  for (const { function: tool } of body.tools ?? [])
    if (tool.strict) demandStrictSchema(tool.name, tool.parameters ?? {});
}

function messageOf(message: z.infer<typeof messageSchema>): Message {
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

function envelopeOf({ id, model, createdS }: Answer): object {
  return { id: `chatcmpl-${id}`, created: createdS, model };
}

function usageOf({ usage }: Answer): object {
  return {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    total_tokens: usage.input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
  };
}

function finishOf({ calls }: Answer): string {
  return calls.length > 0 ? "tool_calls" : "stop";
}

function completionOf(answer: Answer): object {
  const calls = answer.calls.map((call) => ({
    id: `call_${call.id}`,
    type: "function",
    function: { name: call.name, arguments: inputText(call) },
  }));
  const message = {
    role: "assistant",
    content: calls.length > 0 ? answer.text || null : answer.text,
    refusal: null,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  return {
    ...envelopeOf(answer),
    object: "chat.completion",
    choices: [{ index: 0, message, logprobs: null, finish_reason: finishOf(answer) }],
    usage: usageOf(answer),
  };
}

function chunksOf(body: Body, answer: Answer): StreamEvent[] {
  const envelope = { ...envelopeOf(answer), object: "chat.completion.chunk" };
  const chunk = (delta: object, finish_reason: string | null = null): object => ({
    ...envelope,
    choices: [{ index: 0, delta, finish_reason }],
  });
  const chunks = [
    chunk({ role: "assistant", content: "" }),
    ...piecesOf(answer.text, 64).map((content) => chunk({ content })),
    ...answer.calls.flatMap((call, index) =>
      [
        { id: `call_${call.id}`, type: "function", function: { name: call.name, arguments: "" } },
        ...piecesOf(inputText(call), 256).map((piece) => ({ function: { arguments: piece } })),
      ].map((part) => chunk({ tool_calls: [{ index, ...part }] })),
    ),
    chunk({}, finishOf(answer)),
    ...(body.stream_options?.include_usage ? [{ ...envelope, choices: [], usage: usageOf(answer) }] : []),
  ];
  return [...chunks, "[DONE]"].map((data) => ({ data }));
}
