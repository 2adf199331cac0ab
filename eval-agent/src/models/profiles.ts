/** What differs between models, as data. Limits, prices and cache lifetimes are the providers' own. */
import type { Effort, ModelProtocol } from "../settings.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** How long a cached prefix is kept, and what writing it costs as a multiple of uncached input. */
interface Retention {
  keepMs: number;
  writePrice: number;
}

/** The caching that one session asks for: the profile's ordinary or extended retention. */
export interface CacheTerms extends Retention {
  enabled: boolean;
  extended: boolean;
  /** Extends only the tools and the system prompt. That is all that two calls of a subagent share. */
  extendedPrefix?: boolean;
}

export interface Profile {
  family: string;
  protocol: ModelProtocol;
  editTool: "apply_patch" | "replace_string_in_file";
  prompt: "concise" | "structured";
  /** Added to each of the user's prompts. */
  reminder?: string;
  effort?: Effort;
  /** How the model is told to reason: by a named level, by a number of tokens, or not at all. */
  reasoning: "level" | "budget" | "none";
  /** For a model that thinks unless it is told not to: whether it can be told so. */
  thinksByDefault?: "unless-disabled" | "always";
  /** Set where Chat Completions takes tools only with an effort of `none`. */
  chatToolsNeedNoEffort?: boolean;
  /** Set where each earlier reply must come with `reasoning_content`, even one that another model gave. */
  needsReasoningContent?: boolean;
  contextTokens: number;
  subagentModel?: string;
  /** `breakpoints` where the client marks what to cache; `automatic` where the provider caches every prefix. */
  caching: "automatic" | "breakpoints";
  retention: Retention;
  extendedRetention?: Retention;
}

interface Family {
  pattern: RegExp;
  profile: Profile;
  /** Changes for particular models of the family. Every one that matches applies, in order. */
  overrides: [RegExp, Partial<Profile>][];
}

const GENERIC: Profile = {
  family: "generic",
  protocol: "chat",
  editTool: "replace_string_in_file",
  prompt: "concise",
  reasoning: "level",
  contextTokens: 128_000,
  caching: "automatic",
  retention: { keepMs: 5 * MINUTE, writePrice: 1 },
};

const FAMILIES: Family[] = [
  {
    pattern: /^(gpt-\d|o\d|codex-)/,
    profile: {
      ...GENERIC,
      family: "gpt",
      protocol: "responses",
      editTool: "apply_patch",
      prompt: "structured",
      effort: "medium",
      contextTokens: 272_000,
      subagentModel: "gpt-5.4-mini",
      extendedRetention: { keepMs: 24 * HOUR, writePrice: 1 },
    },
    overrides: [
      [/^(gpt-[34]|o\d|codex-)/, { contextTokens: 128_000, extendedRetention: undefined }],
      [/^gpt-[34]|-chat/, { reasoning: "none", effort: undefined }],
      [/codex/, { prompt: "concise" }],
      [/-pro/, { effort: "high" }],
      [
        /^gpt-(5\.([6-9]|\d\d)|[6-9])/,
        {
          caching: "breakpoints",
          retention: { keepMs: 30 * MINUTE, writePrice: 1.25 },
          extendedRetention: undefined,
          chatToolsNeedNoEffort: true,
        },
      ],
      [/-(mini|nano|luna)/, { subagentModel: undefined }],
    ],
  },
  {
    pattern: /^claude-/,
    profile: {
      ...GENERIC,
      family: "claude",
      protocol: "anthropic",
      effort: "high",
      contextTokens: 200_000,
      subagentModel: "claude-haiku-4-5",
      caching: "breakpoints",
      retention: { keepMs: 5 * MINUTE, writePrice: 1.25 },
      extendedRetention: { keepMs: HOUR, writePrice: 2 },
    },
    overrides: [
      [/^claude-\w+-4(-[0-5])?(-\d{8})?$/, { prompt: "structured", reasoning: "budget", effort: undefined }],
      [/^claude-[a-z]+-[5-9](-|$)/, { thinksByDefault: "unless-disabled" }],
      [/^claude-(fable|mythos|(opus|sonnet)-(5-[5-9]|[6-9]))/, { thinksByDefault: "always" }],
      [/haiku/, { subagentModel: undefined }],
    ],
  },
  {
    pattern: /^gemini-/,
    profile: {
      ...GENERIC,
      family: "gemini",
      protocol: "gemini",
      prompt: "structured",
      reminder: "To act, call a tool. Describing a call, or showing code in your reply, changes nothing.",
      contextTokens: 1_000_000,
      subagentModel: "gemini-3.5-flash-lite",
    },
    overrides: [
      [/^gemini-2\.5/, { reasoning: "budget" }],
      [/^gemini-2\.0/, { reasoning: "none" }],
      [/-lite/, { subagentModel: undefined }],
    ],
  },
  {
    pattern: /^deepseek-(v\d|reasoner|flash)/,
    profile: { ...GENERIC, family: "deepseek", needsReasoningContent: true },
    overrides: [],
  },
];

/** Tokens of thinking for each effort, where a model takes no level. Anthropic's minimum is 1,024. */
export const THINKING_BUDGETS: Record<Effort, number> = {
  none: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 24_576,
};

/** The family's profile with its overrides. A router's prefix, as in `anthropic/claude-opus-5`, is ignored. */
export function profileOf(model: string): Profile {
  const name = model.toLowerCase().replace(/^.*\//, "");
  const family = FAMILIES.find(({ pattern }) => pattern.test(name));
  if (!family) return GENERIC;
  const changes = family.overrides.filter(([pattern]) => pattern.test(name)).map(([, change]) => change);
  return Object.assign({}, family.profile, ...changes);
}
