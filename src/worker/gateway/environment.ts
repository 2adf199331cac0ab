import type { ServedModel } from "./settings.ts";

/** SDKs refuse to start with no key. The gateway ignores the one that it is sent. */
const NO_KEY = "benchgate-adds-the-key";

/** Requests are routed by the model that they name, so every provider's variables point at the one address. */
export function agentEnvironment(baseUrl: string, target: ServedModel | undefined): Record<string, string> {
  return {
    OPENAI_BASE_URL: `${baseUrl}/v1`,
    OPENAI_API_BASE: `${baseUrl}/v1`,
    OPENAI_API_KEY: NO_KEY,
    ANTHROPIC_BASE_URL: baseUrl,
    ANTHROPIC_API_KEY: NO_KEY,
    GOOGLE_GEMINI_BASE_URL: baseUrl,
    GEMINI_API_KEY: NO_KEY,
    ...(target?.provider.name === "openrouter" && { OPENROUTER_BASE_URL: `${baseUrl}/v1`, OPENROUTER_API_KEY: NO_KEY }),
    ...(target?.provider.name === "azure" && { AZURE_OPENAI_ENDPOINT: baseUrl, AZURE_OPENAI_API_KEY: NO_KEY }),
    ...(target && { BENCHGATE_MODEL: target.model, BENCHGATE_PROVIDER: target.provider.name }),
  };
}
