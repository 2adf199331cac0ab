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
