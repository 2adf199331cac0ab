/** What OpenAI's endpoints share, and its embeddings endpoint. */
import { countOf, isObject, type Json, listOf, objectOf, stringOf } from "../json.ts";
import type { Protocol, TokenUsage } from "./protocol.ts";

export const HIDDEN_FROM_MODEL: RegExp = /^(user|metadata|client_metadata|safety_identifier|prompt_cache_key)(\.|$)/;

export function usageOf(usage: unknown, input: string, output: string): TokenUsage | undefined {
  if (!isObject(usage)) return undefined;
  const details = objectOf(usage[`${input}_details`]);
  return {
    input: countOf(usage[input]),
    cached: countOf(details.cached_tokens ?? usage.prompt_cache_hit_tokens),
    written: countOf(details.cache_write_tokens),
    // Some compatible hosts count reasoning in the total only.
    output: Math.max(countOf(usage[output]), countOf(usage.total_tokens) - countOf(usage[input])),
    reasoning: countOf(objectOf(usage[`${output}_details`]).reasoning_tokens),
  };
}

/** Parameters by which compatible hosts search the web or fall back to another model. */
export const COMPATIBLE_HOST_TOOLS: readonly string[] = [
  "plugins",
  "models",
  "preset",
  "data_sources",
  "search_parameters",
  "enable_search",
  "extra_body",
];

export const embeddings: Protocol = {
  endpoint: "embeddings",
  path: () => "/embeddings",
  work: "reads",
  prompt: (body) => ({ parts: [{ role: "user", value: listOf(body.input) }], maxOutput: 0, choices: 0 }),
  hiddenFromModel: HIDDEN_FROM_MODEL,
  providerTools: (body) => COMPATIBLE_HOST_TOOLS.filter((key) => key in body),
  providerBody: (body, model): Json => ({ ...body, model }),
  answer: (reply) => ({
    version: stringOf(reply.model),
    usage: usageOf(reply.usage, "prompt_tokens", "completion_tokens"),
    text: "",
    reasoning: "",
    toolCalls: [],
  }),
  question: (_system, input) => ({ input }),
  withUserMessage: (body) => body,
};
