/** What OpenAI's endpoints have in common. The rules are those in the reference comments of the `openai` package. */
import { z } from "zod";
import type { JsonSchema } from "../conversation.ts";
import { type CacheRule, HOUR, MINUTE, type PromptBlock } from "../prompt-cache.ts";
import { ProviderError, rejectUnless, type Vendor } from "../protocol.ts";

/** Values of `generationOf` at which the rules change. */
const GPT_5 = 500;
const GPT_5_5 = 505;
export const GPT_5_6 = 506;

const MINIMUM_PREFIX = 1024;
const BREAKPOINT_MS = 30 * MINUTE;

export const openai: Vendor = {
  // Azure takes the key as `api-key`.
  keyOf: ({ headers }) => headers["api-key"]?.toString() ?? headers.authorization?.replace(/^Bearer /i, ""),
  wrongKey: new ProviderError("Incorrect API key provided.", 401, "invalid_api_key"),
  errorBody: ({ message, status, code }) => ({
    error: {
      message,
      type: status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error",
      param: null,
      code: code ?? (status === 429 ? "rate_limit_exceeded" : null),
    },
  }),
};

export const toolNameSchema = z.string().regex(/^[\w-]{1,64}$/);
export const effortSchema = z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"]).nullish();

export const functionSchema = z.strictObject({
  name: toolNameSchema,
  description: z.string().nullish(),
  parameters: z.looseObject({ type: z.literal("object").optional() }).nullish(),
  strict: z.boolean().nullish(),
});

const partSchema = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  prompt_cache_breakpoint: z.strictObject({ mode: z.literal("explicit") }).optional(),
});
export const contentSchema = z.union([z.string(), z.array(partSchema)]);
export type OpenAiContent = z.infer<typeof contentSchema>;

const metadataSchema = z
  .record(z.string().max(64), z.string().max(512))
  .refine((pairs) => Object.keys(pairs).length <= 16, "expected at most 16 properties");

export const commonSchema = z.object({
  model: z.string().min(1),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({ include_usage: z.boolean().optional() }).nullish(),
  store: z.boolean().nullish(),
  metadata: metadataSchema.nullish(),
  user: z.string().max(64).nullish(),
  safety_identifier: z.string().max(64).nullish(),
  service_tier: z.enum(["auto", "default", "flex", "scale", "priority"]).nullish(),
  temperature: z.number().min(0).max(2).nullish(),
  tool_choice: z.union([z.enum(["none", "auto", "required"]), z.looseObject({ type: z.string() })]).optional(),
  prompt_cache_key: z.string().max(64).nullish(),
  prompt_cache_retention: z.enum(["in_memory", "24h"]).nullish(),
  prompt_cache_options: z
    .strictObject({ mode: z.enum(["implicit", "explicit"]).optional(), ttl: z.literal("30m").optional() })
    .optional(),
});
type CommonBody = z.infer<typeof commonSchema>;

/** 505 for gpt-5.5, so that gpt-5.10 sorts after gpt-5.9; 0 for another family. */
export function generationOf(model: string): number {
  const [, major = 0, minor = 0] = /^gpt-(\d+)(?:\.(\d+))?/.exec(model) ?? [];
  return Number(major) * 100 + Number(minor);
}

export function isReasoningModel(model: string): boolean {
  return generationOf(model) >= GPT_5 || /^o\d/.test(model);
}

/** The tier that an answer names, which it does if the request named one. */
export function servedTierOf({ service_tier: asked }: CommonBody): string | undefined {
  return asked === "auto" ? "default" : (asked ?? undefined);
}

export function checkCommonRules(body: CommonBody, effort: string | null | undefined): void {
  const { model, temperature } = body;
  rejectUnless(body.stream || !body.stream_options, "stream_options is only allowed when stream is true.");
  // OpenAI's price list has flex for reasoning models only. OpenRouter puts the maker before a model's name.
  rejectUnless(
    body.service_tier !== "flex" || isReasoningModel(model.replace(/^openai\//, "")),
    `${model} does not support the service_tier flex.`,
  );
  rejectUnless(
    !effort || isReasoningModel(model) || !generationOf(model),
    `${model} does not support a reasoning effort.`,
  );
  const thinks = isReasoningModel(model) && (effort ? effort !== "none" : generationOf(model) <= GPT_5);
  rejectUnless(!thinks || (temperature ?? 1) === 1, `${model} supports only the default temperature while it reasons.`);
}

/** Structured outputs allow no optional or unlisted property, at any depth. */
export function checkStrictSchema(name: string, schema: JsonSchema): void {
  const properties = Object.entries(schema.properties ?? {});
  if (schema.type === "object") {
    rejectUnless(schema.additionalProperties === false, `Strict tool ${name}: additionalProperties must be false.`);
    for (const [key] of properties)
      rejectUnless(schema.required?.includes(key), `Strict tool ${name}: ${key} is not required.`);
  }
  for (const [, inner] of properties) checkStrictSchema(name, inner);
  if (schema.items) checkStrictSchema(name, schema.items);
}

export function blocksOf(role: string, content: OpenAiContent | null | undefined): PromptBlock[] {
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
  return parts.map(({ prompt_cache_breakpoint, ...part }: z.infer<typeof partSchema>) => ({
    text: `${role}\n${part.text ?? part.type}`,
    keepMs: prompt_cache_breakpoint && BREAKPOINT_MS,
  }));
}

/** Up to GPT-5.5 every prefix is cached. From GPT-5.6 only breakpoints are, one of them implicit at the prompt's end. */
export function cachingOf(body: CommonBody, blocks: PromptBlock[]): { blocks: PromptBlock[]; cache: CacheRule } {
  const { model, prompt_cache_options: options, prompt_cache_retention: retention } = body;
  const generation = generationOf(model);
  const shared = { scope: `${model} ${body.prompt_cache_key ?? ""}`, minimum: MINIMUM_PREFIX };
  rejectUnless(
    retention !== "in_memory" || generation < GPT_5_5,
    `${model} supports only a prompt_cache_retention of 24h.`,
  );
  if (generation < GPT_5_6) {
    const marked = blocks.some(({ keepMs }) => keepMs);
    rejectUnless(!options && !marked, `${model} supports neither prompt_cache_options nor prompt_cache_breakpoint.`);
    return { blocks, cache: { ...shared, keepMs: retention === "in_memory" ? 5 * MINUTE : 24 * HOUR, step: 128 } };
  }
  const implicit = options?.mode === "explicit" ? undefined : blocks.at(-1);
  const written = blocks.filter((block) => block.keepMs || block === implicit).slice(-4);
  return {
    blocks: blocks.map((block) => ({ text: block.text, keepMs: written.includes(block) ? BREAKPOINT_MS : undefined })),
    cache: { ...shared, lookback: Number.POSITIVE_INFINITY },
  };
}
