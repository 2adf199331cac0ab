import type { TurnIo } from "../turn.ts";

export const HOOK_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "PreToolUse",
  "PostToolUse",
  "PreCompact",
  "SubagentStart",
  "SubagentStop",
  "Stop",
] as const;

export type HookEvent = (typeof HOOK_EVENTS)[number];

export interface HookCommand {
  event: HookEvent;
  command: string;
  cwd: string;
  env: Record<string, string>;
  timeoutMs: number;
  /** Runs only for the subagent of this name. */
  subagent?: string;
}

/** What all the hooks of one event said. The most restrictive answer wins. */
export interface HookOutcome {
  /** Why the step is blocked. For a stop hook, why the agent must go on. */
  blocked?: string;
  permission?: "allow" | "ask";
  updatedInput?: unknown;
  /** Text to pass on to the model. */
  context: string[];
}

export type Hooks = (event: HookEvent, facts: Record<string, unknown>, turn: TurnIo) => Promise<HookOutcome>;

export const NO_HOOKS: Hooks = async () => ({ context: [] });
