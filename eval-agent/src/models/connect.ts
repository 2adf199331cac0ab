import { UsageError } from "../errors.ts";
import type { AgentSettings, Effort, ModelProtocol } from "../settings.ts";
import type { Model, ModelChoice, ModelConnection } from "./model.ts";
import { type CacheTerms, type Profile, profileOf } from "./profiles.ts";

type Load = () => Promise<{ connect(choice: ModelChoice): ModelConnection }>;

/** Each SDK is a chunk of its own, loaded only for the protocol that needs it. */
const PROTOCOLS: Record<ModelProtocol, { keys: string[]; load: Load }> = {
  chat: { keys: ["OPENAI_API_KEY"], load: () => import("./chat.ts") },
  responses: { keys: ["OPENAI_API_KEY"], load: () => import("./responses.ts") },
  anthropic: { keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"], load: () => import("./anthropic.ts") },
  gemini: { keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"], load: () => import("./gemini.ts") },
};

/** The protocols that each provider speaks. The first is used when the model's own protocol is not among them. */
const PROVIDERS: Record<string, [ModelProtocol, ...ModelProtocol[]]> = {
  openai: ["chat", "responses"],
  compatible: ["chat"],
  anthropic: ["anthropic"],
  gemini: ["gemini"],
  google: ["gemini"],
};

/** Works out the protocol, effort and caching from a model's name, with or without its provider. It loads no SDK. */
export function chooseModel(given: string, settings: AgentSettings, mayPause: boolean): ModelChoice {
  const provider = Object.keys(PROVIDERS).find((prefix) => given.startsWith(`${prefix}/`));
  const name = provider ? given.slice(provider.length + 1) : given;
  const own = profileOf(name);
  const supported = (provider && PROVIDERS[provider]) || [own.protocol];
  const isNative = supported.includes(own.protocol) && !name.includes("/");
  const protocol = settings.protocol ?? (isNative ? own.protocol : provider ? supported[0] : "chat");
  // Another server may know this model by name, but not its cheaper sibling.
  const profile = { ...own, protocol, subagentModel: isNative ? own.subagentModel : undefined };
  const effort = effortOf(name, profile, settings.effort, isNative);
  return { name, profile, effort, cache: cacheTerms(profile, settings, mayPause), websocket: settings.websocket };
}

function effortOf(name: string, profile: Profile, asked: Effort | undefined, isNative: boolean): Effort | undefined {
  if (profile.reasoning === "none") return undefined;
  // A router, whose names hold a slash, reaches the model through Responses.
  if (profile.protocol === "chat" && profile.chatToolsNeedNoEffort && !name.includes("/")) {
    // Another server may translate to Responses too, so the error is only for OpenAI's own.
    if (isNative && asked && asked !== "none")
      throw new UsageError(
        `${name} takes tools over Chat Completions only with --effort none. Use --protocol responses.`,
      );
    return asked ?? "none";
  }
  return asked ?? (isNative ? profile.effort : undefined);
}

/** Longer retention can make every write more expensive, which pays only if the user may pause between turns. */
function cacheTerms(profile: Profile, settings: AgentSettings, mayPause: boolean): CacheTerms {
  const { retention, extendedRetention } = profile;
  const wanted = settings.extendedCache ?? (mayPause || extendedRetention?.writePrice === retention.writePrice);
  const extended = settings.cache && wanted ? extendedRetention : undefined;
  return { ...(extended ?? retention), enabled: settings.cache, extended: extended !== undefined };
}

export async function connect(choice: ModelChoice): Promise<Model> {
  const { keys, load } = PROTOCOLS[choice.profile.protocol];
  if (!keys.some((key) => process.env[key])) throw new UsageError(`Set ${keys[0]} to use ${choice.name}.`);
  return { ...choice, ...(await load()).connect(choice) };
}
