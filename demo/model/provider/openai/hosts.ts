/** The services that speak OpenAI's protocols, and what each adds to a request and to the usage of an answer. */
import type { BilledUsage } from "../conversation.ts";

export type ModelHost = "openai" | "openrouter" | "deepseek" | "google" | "mistral" | "groq";

/** The first match wins. */
const HOSTS_BY_MODEL: [RegExp, ModelHost][] = [
  [/\//, "openrouter"],
  [/^deepseek-/, "deepseek"],
  [/^gemini-/, "google"],
  [/^(mistral|ministral|magistral|codestral|devstral)-/, "mistral"],
  [/^llama-.*-(versatile|instant)$/, "groq"],
];

/** Parameters of Chat Completions that OpenAI does not know, by the host that takes them. */
export const OWN_PARAMETERS: Record<ModelHost, string[]> = {
  openai: [],
  openrouter: ["models", "plugins", "provider", "reasoning", "session_id", "top_k", "transforms", "usage"],
  deepseek: ["thinking"],
  google: ["extra_body"],
  mistral: ["prompt_mode", "random_seed", "safe_prompt"],
  groq: ["include_reasoning", "reasoning_format"],
};

/** The scripted prices behind `usage.cost`, in dollars for a million tokens. They are the same for every model. */
const PRICE = { input: 1, output: 5 };

export function hostOf(model: string, chosen: ModelHost | undefined): ModelHost {
  return chosen ?? HOSTS_BY_MODEL.find(([pattern]) => pattern.test(model))?.[1] ?? "openai";
}

/** Fields that a host adds to OpenAI's `usage`, or takes out of it. */
export function ownUsageOf(host: ModelHost, { input, output, cacheRead, billedInput }: BilledUsage): object {
  switch (host) {
    case "openrouter":
      return { cost: (billedInput * PRICE.input + output * PRICE.output) / 1e6, is_byok: false };
    case "deepseek":
      return { prompt_cache_hit_tokens: cacheRead, prompt_cache_miss_tokens: input - cacheRead };
    case "mistral":
      return { num_cached_tokens: cacheRead, prompt_tokens_details: undefined, completion_tokens_details: undefined };
    default:
      return {};
  }
}
