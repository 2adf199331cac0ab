/** Decides which tools a model is offered, which are deferred behind `tool_search`, and why the others are off. */
import { estimateTokens } from "../conversation.ts";
import type { Mode } from "../customise/mode.ts";
import type { ToolSchema } from "../models/model.ts";
import type { Profile } from "../models/profiles.ts";
import type { AgentSettings } from "../settings.ts";
import { applyPatch } from "./apply-patch.ts";
import { createFile } from "./create-file.ts";
import { fileSearch } from "./file-search.ts";
import { grepSearch } from "./grep-search.ts";
import { memory } from "./memory.ts";
import { readFile } from "./read-file.ts";
import { readOutput } from "./read-output.ts";
import { replaceStringInFile } from "./replace-string-in-file.ts";
import { runInTerminal } from "./run-in-terminal.ts";
import { semanticSearch } from "./semantic-search.ts";
import type { Tool } from "./tool.ts";
import { CALL_TOOL, guideTo, toolSearch } from "./tool-search.ts";

/** A search costs an extra round, so a few small schemas are cheaper to send every time. The size is an estimate. */
const DEFER_ABOVE_TOKENS = 1000;
const EDIT_TOOLS: Tool[] = [replaceStringInFile, applyPatch];

export const BUILT_IN_TOOLS: Tool[] = [
  readFile,
  ...EDIT_TOOLS,
  createFile,
  grepSearch,
  fileSearch,
  semanticSearch,
  runInTerminal,
  readOutput,
  memory,
];

/** The names that VS Code's modes use for tools and sets of tools, and the name or kind that each has here. */
const ALIASES: Record<string, string> = {
  readFile: "read_file",
  createFile: "create_file",
  editFiles: "edit",
  textSearch: "grep_search",
  fileSearch: "file_search",
  listDirectory: "file_search",
  codebase: "semantic_search",
  runInTerminal: "execute",
  runCommands: "execute",
  agent: "think",
  runSubagent: "think",
};

interface ToolStatus {
  tool: Tool;
  state: "enabled" | "deferred" | "off";
  reason?: string;
}

export interface ToolSet {
  statuses: ToolStatus[];
  /** What is sent with each request. */
  schemas: ToolSchema[];
  /** Part of the system prompt. */
  guide: string;
  callable: Tool[];
}

export function toolSetOf(tools: Tool[], mode: Mode, profile: Profile, settings: AgentSettings): ToolSet {
  const judged = tools.map((tool) => ({ tool, reason: whyOff(tool, mode, profile, settings) }));
  const allowed = judged.filter(({ reason }) => !reason).map(({ tool }) => tool);
  const external = allowed.filter(({ origin }) => origin);
  const canDefer = settings.toolSearch && !settings.disableTools?.includes("tool_search");
  const deferred = canDefer && estimateTokens(external.map(schemaOf)) > DEFER_ABOVE_TOKENS ? external : [];
  const search = deferred.length > 0 ? [toolSearch(deferred)] : [];
  const statuses = judged.map(({ tool, reason }): ToolStatus => {
    if (deferred.includes(tool)) return { tool, state: "deferred", reason: "loaded through tool_search" };
    return { tool, state: reason ? "off" : "enabled", reason };
  });
  for (const tool of search) statuses.push({ tool, state: "enabled" });
  const offered = statuses.filter(({ state }) => state === "enabled").map(({ tool }) => schemaOf(tool));
  return {
    statuses,
    schemas: deferred.length > 0 ? [...offered, CALL_TOOL] : offered,
    guide: deferred.length > 0 ? guideTo(deferred) : "",
    callable: [...allowed, ...search],
  };
}

function schemaOf({ name, description, parameters }: Tool): ToolSchema {
  return { name, description, parameters };
}

function whyOff(tool: Tool, mode: Mode, profile: Profile, settings: AgentSettings): string | undefined {
  if (settings.disableTools?.some((entry) => matchesTool(entry, tool))) return "switched off by --disable-tools";
  if (EDIT_TOOLS.includes(tool) && tool.name !== profile.editTool)
    return `the ${profile.family} profile edits with ${profile.editTool}`;
  if (tool === readOutput) {
    if (!settings.truncate) return "results are not cut";
    if (mode.tools?.length !== 0) return undefined;
  }
  if (tool.kind === "think" && !settings.subagents) return "subagents are switched off";
  if (mode.tools && !mode.tools.some((entry) => matchesTool(entry, tool)))
    return `not among the tools of mode ${mode.name}`;
  return tool.unavailable;
}

/** An entry is a tool's name, a kind of built-in tool, `source`, `source/*` or `source/tool`. */
export function matchesTool(entry: string, tool: Tool): boolean {
  if (entry === "*" || entry === tool.name) return true;
  if (tool.origin) {
    const { source, name } = tool.origin;
    return [source, `${source}/*`, `${source}/${name}`].includes(entry);
  }
  const word = entry.replace(/^(read|search|edit|execute|agent)\//, "");
  const meant = ALIASES[word] ?? word;
  // A mode is written for any model, so naming either edit tool stands for both.
  const isEditTool = EDIT_TOOLS.includes(tool) && EDIT_TOOLS.some(({ name }) => name === meant);
  return isEditTool || meant === tool.name || meant === tool.kind;
}
