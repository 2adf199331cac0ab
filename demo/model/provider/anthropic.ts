/** Anthropic Messages: what a request may say, and what it means. */
import { z } from "zod";
import { eventsOf, messageOf, signatureOf } from "./anthropic-output.ts";
import type { Message } from "./conversation.ts";
import { type Block, HOUR, MINUTE } from "./prompt-cache.ts";
import {
  demand,
  demandPairedCalls,
  demandUnique,
  ignored,
  type Protocol,
  parseBody,
  Refusal,
  textOf,
  type Vendor,
} from "./protocol.ts";

const MAX_BREAKPOINTS = 4;
const LOOKBACK_BLOCKS = 20;

/** The shortest prefix that is cached, in tokens. The first match wins. */
const MINIMUM_PREFIX: [RegExp, number][] = [
  [/opus-4-[56]|haiku-4/, 4096],
  [/opus-4-7/, 2048],
  [/-4\b|sonnet-5(?!-\d\b)/, 1024],
  [/^/, 512],
];

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const vendor: Vendor = {
  keyOf: ({ headers }) => String(headers["x-api-key"] ?? headers.authorization?.replace(/^Bearer /i, "")),
  wrongKey: new Refusal("invalid x-api-key", 401),
  errorBody: ({ status, message }) => ({ type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } }),
};

const cache_control = z.strictObject({ type: z.literal("ephemeral"), ttl: z.enum(["5m", "1h"]).optional() }).nullish();
const idSchema = z.string().regex(/^[\w-]+$/);
const textSchema = z.strictObject({
  type: z.literal("text"),
  text: z.string().regex(/\S/, "text content blocks must contain non-whitespace text"),
  cache_control,
  ...ignored("citations"),
});

const blockSchema = z.discriminatedUnion("type", [
  textSchema,
  z.looseObject({ type: z.enum(["image", "document", "redacted_thinking"]), cache_control }),
  z.strictObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  z.strictObject({
    type: z.literal("tool_use"),
    id: idSchema,
    name: z.string(),
    input: z.record(z.string(), z.unknown()),
    cache_control,
    ...ignored("caller"),
  }),
  z.strictObject({
    type: z.literal("tool_result"),
    tool_use_id: idSchema,
    content: z.union([z.string(), z.array(z.looseObject({ text: z.string().optional() }))]).optional(),
    is_error: z.boolean().optional(),
    cache_control,
  }),
]);
type ContentBlock = z.infer<typeof blockSchema>;

const asBlocks = (content: unknown): unknown =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

const requestSchema = z.strictObject({
  ...ignored("container context_management diagnostics inference_geo metadata service_tier speed stop_sequences"),
  ...ignored("top_k top_p"),
  model: z.string().min(1),
  max_tokens: z.int().min(0).max(128_000),
  stream: z.boolean().optional(),
  temperature: z.number().min(0).max(1).optional(),
  cache_control,
  system: z.preprocess((system) => asBlocks(system || []), z.array(textSchema)).optional(),
  messages: z
    .array(
      z.strictObject({
        role: z.enum(["user", "assistant", "system"]),
        content: z.preprocess(asBlocks, z.array(blockSchema).min(1)),
      }),
    )
    .min(1),
  tools: z
    .array(
      z.strictObject({
        ...ignored("type description strict eager_input_streaming input_examples allowed_callers"),
        name: z.string().regex(/^[\w-]{1,128}$/),
        input_schema: z.looseObject({ type: z.literal("object") }),
        cache_control,
      }),
    )
    .default([]),
  tool_choice: z.looseObject({ type: z.enum(["auto", "any", "tool", "none"]) }).optional(),
  thinking: z
    .discriminatedUnion("type", [
      z.looseObject({ type: z.literal("enabled"), budget_tokens: z.int().min(1024) }),
      z.looseObject({ type: z.enum(["adaptive", "between_tools", "disabled"]) }),
    ])
    .optional(),
  output_config: z.looseObject({ effort: z.enum(["low", "medium", "high", "xhigh", "max"]).nullish() }).optional(),
});
type Body = z.infer<typeof requestSchema>;

export const anthropic: Protocol = {
  vendor,
  path: /\/messages$/,
  accept(request) {
    demand(request.headers["anthropic-version"], "anthropic-version: header is required");
    const body = parseBody(requestSchema, request.body);
    const { model } = body;
    const messages = messagesOf(body);
    const thinks = (body.thinking?.type ?? "disabled") !== "disabled";
    demandPairedCalls(messages);
    demandUnique(
      body.tools.map(({ name }) => name),
      "Tool names",
    );
    demandUnique(
      messages.flatMap((message) => ("calls" in message ? message.calls.map(({ id }) => id) : [])),
      "tool_use ids",
    );
    demandThinking(body, thinks);
    const tools = body.tools.map(({ name, input_schema }) => ({ name, parameters: input_schema }));
    return {
      conversation: {
        model,
        tools: body.tool_choice?.type === "none" ? [] : tools,
        messages,
        effort: body.output_config?.effort ?? undefined,
      },
      blocks: blocksOf(body),
      cache: {
        scope: model,
        minimum: MINIMUM_PREFIX.find(([pattern]) => pattern.test(model))?.[1] ?? 0,
        lookback: LOOKBACK_BLOCKS,
      },
      stream: body.stream === true,
      silent: body.max_tokens === 0,
      whole: (answer) => messageOf(model, answer, thinks),
      events: (answer) => eventsOf(messageOf(model, answer, thinks)),
    };
  },
};

function demandThinking({ thinking, max_tokens, temperature, tool_choice, messages }: Body, thinks: boolean): void {
  if (thinking?.type === "enabled") {
    demand(thinking.budget_tokens < max_tokens, "max_tokens must be greater than thinking.budget_tokens.");
    demand(!/any|tool/.test(tool_choice?.type ?? ""), "Thinking may not be enabled when tool_choice forces tool use.");
  }
  demand(!thinks || (temperature ?? 1) === 1, "temperature may only be 1 when thinking is enabled.");
  for (const block of messages.flatMap(({ content }) => content))
    if (block.type === "thinking")
      demand(block.signature === signatureOf(block.thinking), "Invalid signature in thinking block.");
}

function messagesOf({ system = [], messages }: Body): Message[] {
  const turns = [...(system.length > 0 ? [{ role: "system" as const, content: system }] : []), ...messages];
  return turns.flatMap(({ role, content }: Body["messages"][number]): Message[] => {
    if (role === "assistant") {
      const calls = content
        .filter((block) => block.type === "tool_use")
        .map(({ id, name, input }) => ({ id, name, input }));
      return [{ role, text: textOf(content.filter((block) => block.type === "text")), calls }];
    }
    return content.flatMap((block): Message[] => {
      if (block.type !== "tool_result") return block.type === "text" ? [{ role, text: block.text }] : [];
      return [{ role: "tool", text: textOf(block.content), callId: block.tool_use_id, failed: block.is_error }];
    });
  });
}

/** Tools, then the system prompt, then messages. A change to thinking or tool_choice spoils only the messages. */
function blocksOf(body: Body): Block[] {
  const salt = JSON.stringify([body.thinking, body.tool_choice]);
  const blocks: Block[] = [
    ...body.tools.map(({ cache_control, ...tool }) => ({ text: JSON.stringify(tool), keepMs: keepOf(cache_control) })),
    ...(body.system ?? []).map((block) => blockOf("system", block)),
    ...body.messages.flatMap(({ role, content }) => content.map((block) => ({ ...blockOf(role, block), salt }))),
  ];
  const last = blocks.at(-1);
  if (last) last.keepMs ??= keepOf(body.cache_control);
  const lives = blocks.flatMap(({ keepMs }) => keepMs ?? []);
  demand(
    lives.length <= MAX_BREAKPOINTS,
    `A maximum of 4 blocks with cache_control may be provided. Found ${lives.length}.`,
  );
  demand(
    lives.every((keepMs, at) => keepMs <= (lives[at - 1] ?? HOUR)),
    "A cache_control block with a ttl of 1h must not come after one with a ttl of 5m.",
  );
  return blocks;
}

function blockOf(role: string, block: ContentBlock): Block {
  const keepMs = "cache_control" in block ? keepOf(block.cache_control) : undefined;
  switch (block.type) {
    case "text":
      return { text: `${role}\n${block.text}`, keepMs };
    case "thinking":
      return { text: block.thinking };
    case "tool_use":
      return { text: `${block.name}\n${JSON.stringify(block.input)}`, keepMs };
    case "tool_result":
      return { text: `tool\n${textOf(block.content)}`, keepMs };
    default:
      return { text: block.type, keepMs };
  }
}

function keepOf(control: z.infer<typeof cache_control>): number | undefined {
  if (!control) return undefined;
  return control.ttl === "1h" ? HOUR : 5 * MINUTE;
}
