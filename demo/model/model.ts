import { loadKnownTasks } from "./player/known-tasks.ts";
import { suiteScript } from "./player/script.ts";
import { type ProviderOptions, type ScriptedProvider, startProvider } from "./provider/provider.ts";

export interface ModelOptions extends Omit<ProviderOptions, "script"> {
  /** The folder of the tasks that the model knows. */
  suite: string;
  seed?: number;
  /** The share of conversations, over all tasks, that follow `wrong/` instead of `solution/`. */
  mistakeRate?: number;
}

/** A scripted model that solves a suite's tasks through whatever tools an agent gives it. */
export async function startModel({
  suite,
  seed = 1,
  mistakeRate = 0.1,
  ...options
}: ModelOptions): Promise<ScriptedProvider> {
  return startProvider({ ...options, script: suiteScript(await loadKnownTasks(suite), seed, mistakeRate) });
}

/** The variables that point each provider's clients at a scripted model. */
export function variablesFor({ url }: Pick<ScriptedProvider, "url">, apiKey: string): Record<string, string> {
  return {
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: apiKey,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: apiKey,
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: apiKey,
  };
}
