import type { HookCommand } from "./hook-events.ts";

export interface Mode {
  /** From the file's name. */
  name: string;
  /** The name in its front matter, by which it can also be picked. */
  title?: string;
  description: string;
  /** Added to the system prompt. */
  instructions: string;
  /** Absent for all tools; empty for none. */
  tools?: string[];
  /** The subagents that it may use. Absent for the built-in ones. */
  agents?: string[];
  model?: string;
  hooks?: HookCommand[];
}

export const DEFAULT_MODE: Mode = { name: "agent", description: "Work with every tool.", instructions: "" };

export function findMode(modes: Mode[], name: string | undefined): Mode | undefined {
  return modes.find((mode) =>
    [mode.name, mode.title ?? mode.name].some((own) => own.toLowerCase() === name?.toLowerCase()),
  );
}
