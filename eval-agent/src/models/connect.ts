import { UsageError } from "../errors.ts";
import type { AgentSettings } from "../settings.ts";
import { cacheTerms } from "./cache.ts";
import type { Connection, Effort, Model, ModelChoice } from "./model.ts";
import { type Profile, profileOf } from "./profiles.ts";

type Protocol = Profile["protocol"];

/** Each SDK is a chunk of its own, loaded only for the protocol that needs it. */
const PROTOCOLS: Record<Protocol, { keys: string[]; load(): Promise<{ connect(choice: ModelChoice): Connection }> }> = {
  chat: { keys: ["OPENAI_API_KEY"], load: () => import("./chat.ts") },
  responses: { keys: ["OPENAI_API_KEY"], load: () => import("./responses.ts") },
  anthropic: { keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"], load: () => import("./anthropic.ts") },
  gemini: { keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"], load: () => import("./gemini.ts") },
};

/** The protocols that each provider speaks. The first is for a model whose own is not among them. */
const PROVIDERS: Record<string, [Protocol, ...Protocol[]]> = {
  openai: ["chat", "responses"],
  compatible: ["chat"],
  anthropic: ["anthropic"],
  gemini: ["gemini"],
  google: ["gemini"],
};

/** Settles all that follows from a model's name, with or without its provider, and loads nothing. */
export function chooseModel(given: string, settings: AgentSettings, mayPause: boolean): ModelChoice {
  const provider = Object.keys(PROVIDERS).find((prefix) => given.startsWith(`${prefix}/`));
  const name = provider ? given.slice(provider.length + 1) : given;
  const own = profileOf(name);
  const spoken = (provider && PROVIDERS[provider]) || [own.protocol];
  const isNative = spoken.includes(own.protocol) && !name.includes("/");
  const protocol = settings.protocol ?? (isNative ? own.protocol : provider ? spoken[0] : "chat");
  // Another server may know this model by name, but not its cheaper sibling.
  const profile = { ...own, protocol, subagentModel: isNative ? own.subagentModel : undefined };
  const effort = effortOf(name, profile, settings.effort, isNative);
  return { name, profile, effort, cache: cacheTerms(profile, settings, mayPause), websocket: settings.websocket };
}

function effortOf(name: string, profile: Profile, asked: Effort | undefined, isNative: boolean): Effort | undefined {
  if (profile.reasoning === "none") return undefined;
  // A router, whose names hold a slash, reaches the model through Responses.
  if (profile.protocol === "chat" && profile.chatToolsNeedNoEffort && !name.includes("/")) {
    // Another server may do the same, so only OpenAI's own is known to refuse.
    if (isNative && asked && asked !== "none")
      throw new UsageError(
        `${name} takes tools over Chat Completions only with --effort none. Use --protocol responses.`,
      );
    return asked ?? "none";
  }
  return asked ?? (isNative ? profile.effort : undefined);
}

export async function connect(choice: ModelChoice): Promise<Model> {
  const { keys, load } = PROTOCOLS[choice.profile.protocol];
  if (!keys.some((key) => process.env[key])) throw new UsageError(`Set ${keys[0]} to use ${choice.name}.`);
  return { ...choice, ...(await load()).connect(choice) };
}
