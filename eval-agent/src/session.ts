/** A session is one conversation in one workspace. It puts the agent together for each turn; interfaces drive it. */
import type { AgentEvent, Exit, LoopAgent, TurnIo } from "./agent.ts";
import { turnNotices } from "./context/changes.ts";
import { systemPrompt } from "./context/prompts.ts";
import { startConversation } from "./context/snapshot.ts";
import type { Conversation } from "./conversation.ts";
import { type Customisations, loadCustomisations, readModes } from "./customise/customisations.ts";
import { type HookCommand, NO_HOOKS } from "./customise/hook-events.ts";
import type { McpServer } from "./customise/mcp-config.ts";
import { DEFAULT_MODE, findMode, type Mode } from "./customise/mode.ts";
import { messageOf, UsageError } from "./errors.ts";
import { runTurn } from "./loop.ts";
import { chooseModel, connect } from "./models/connect.ts";
import type { Model } from "./models/model.ts";
import type { Profile } from "./models/profiles.ts";
import { observed } from "./observers.ts";
import { type AgentSettings, inBenchgate } from "./settings.ts";
import { conversationFile, loadConversation, workspaceState, writeState } from "./state.ts";
import { BUILT_IN_SUBAGENTS, subagentTool } from "./tools/subagent.ts";
import type { Tool } from "./tools/tool.ts";
import { BUILT_IN_TOOLS, covers, type Toolbox, toolboxOf } from "./tools/toolbox.ts";
import { openWorkspace } from "./workspace/workspace.ts";

export interface Session {
  root: string;
  settings: AgentSettings;
  /** Whether turns may follow after a pause, which makes a longer-lived cache worth its price. */
  mayPause: boolean;
  editorServers: Record<string, McpServer>;
  modes: Mode[];
  conversation: Conversation;
  /** Where the conversation is saved. */
  file: string;
  cutResults: Map<number, string>;
  /** Loaded by the first turn, since it may have to ask the user. */
  customisations?: Customisations;
  models: Map<string, Model>;
}

export async function openSession(
  root: string,
  settings: AgentSettings,
  { mayPause = false, editorServers = {} }: Partial<Pick<Session, "mayPause" | "editorServers">> = {},
): Promise<Session> {
  const { memoryFile, conversations } = workspaceState(settings.stateDir, root);
  const conversation = settings.resume
    ? loadConversation(conversations, settings.resume)
    : startConversation(root, memoryFile);
  const file = conversationFile(conversations, conversation.id);
  const modes = await readModes(root);
  const session = {
    root,
    settings,
    mayPause,
    editorServers,
    modes,
    conversation,
    file,
    cutResults: new Map(),
    models: new Map(),
  };
  setMode(session, settings.mode ?? conversation.mode ?? DEFAULT_MODE.name);
  return session;
}

export function setMode({ modes, conversation }: Session, name: string): void {
  const mode = findMode(modes, name);
  if (!mode)
    throw new UsageError(`There is no mode "${name}". The modes are: ${modes.map((known) => known.name).join(", ")}.`);
  conversation.mode = mode.name;
}

export function modeOf({ modes, conversation }: Session): Mode {
  return findMode(modes, conversation.mode) as Mode;
}

/** One turn. A prompt whose first word is `@NAME` switches to that mode. */
export async function prompt(
  session: Session,
  text: string,
  given: TurnIo,
  openFiles = session.settings.open ?? [],
): Promise<Exit> {
  const { conversation, root } = session;
  if (!text.trim()) throw new UsageError("The prompt is empty.");
  const turn = await observed(session, given, saver(session, given));
  followMention(session, text, turn);
  const agent = await agentOf(session, turn);
  const notices = [...turnNotices(conversation, root, openFiles), agent.model.profile.reminder ?? []].flat();
  return runTurn(agent, text, notices, turn);
}

/** A prompt can also begin with `@Override` or `@types/node`, so a name that is no mode's is not an error. */
function followMention({ modes, conversation }: Session, text: string, turn: TurnIo): void {
  const [, name] = /^\s*@([\w.-]*\w)/.exec(text) ?? [];
  const mode = findMode(modes, name);
  if (mode) conversation.mode = mode.name;
  else if (name && modes.length > 1)
    turn.emit({ type: "warning", text: `There is no mode "${name}", so this turn is in mode ${conversation.mode}.` });
}

export async function closeSession({ models, customisations }: Session): Promise<void> {
  for (const model of models.values()) model.close?.();
  await customisations?.close();
}

export async function customisationsOf(session: Session, turn: TurnIo): Promise<Customisations> {
  if (session.customisations) return session.customisations;
  const loaded = await loadCustomisations(session, turn);
  // A cancelled start says nothing of trust or of the servers, so the next turn starts them again.
  if (turn.signal.aborted) await loaded.close();
  else session.customisations = loaded;
  for (const { name, reason } of loaded.gated) turn.emit({ type: "warning", text: `Not using ${name}: ${reason}` });
  const known = toolsOf(session, loaded, undefined);
  for (const entry of session.settings.disableTools ?? []) {
    if (entry === "tool_search" || known.some((tool) => covers(entry, tool))) continue;
    turn.emit({ type: "warning", text: `--disable-tools names ${entry}, which is no tool. See eval-agent tools.` });
  }
  return loaded;
}

export function toolboxFor(session: Session, customisations: Customisations, profile: Profile): Toolbox {
  // Benchgate's gateway allows only the models that the policy lists, so there a second model is never assumed.
  const cheaper = session.settings.subagentModel ?? (inBenchgate() ? undefined : profile.subagentModel);
  return toolboxOf(toolsOf(session, customisations, cheaper), modeOf(session), profile, session.settings);
}

function toolsOf(session: Session, customisations: Customisations, cheaper: string | undefined): Tool[] {
  const current = modeOf(session);
  const others = session.modes.filter(
    (mode) => mode !== current && mode !== DEFAULT_MODE && !findMode(BUILT_IN_SUBAGENTS, mode.name),
  );
  const isListed = (mode: Mode): boolean | undefined =>
    current.agents?.some((name) => name === "*" || findMode([mode], name));
  return [
    ...BUILT_IN_TOOLS,
    ...BUILT_IN_SUBAGENTS.filter((mode) => isListed(mode) ?? true).map((mode) => subagentTool(mode, cheaper)),
    ...others.filter(isListed).map((mode) => subagentTool(mode, mode.model ?? cheaper ?? session.settings.model)),
    ...customisations.tools,
  ];
}

async function agentOf(session: Session, turn: TurnIo): Promise<LoopAgent> {
  const { root, settings, conversation, cutResults } = session;
  const mode = modeOf(session);
  const model = await modelOf(session, mode.model ?? settings.model);
  const customisations = await customisationsOf(session, turn);
  const hooks = [...customisations.hooks, ...(customisations.trusted ? hooksOfModes(session) : [])];
  const facts = { cwd: root, sessionId: conversation.id, transcript_path: session.file };
  return {
    model,
    instructions: [systemPrompt(model.profile, settings.promptVariant), mode.instructions].filter(Boolean).join("\n\n"),
    toolbox: toolboxFor(session, customisations, model.profile),
    conversation,
    workspace: openWorkspace(root, conversation.seen, (edit) => turn.emit({ type: "edit", ...edit })),
    cutResults,
    hooks: hooks.length > 0 ? (await import("./customise/hooks.ts")).hooksOf(hooks, facts) : NO_HOOKS,
    settings,
  };
}

/** Another mode's hooks run while it works as a subagent, where its stop is a subagent's. */
function hooksOfModes(session: Session): HookCommand[] {
  const current = modeOf(session);
  return session.modes.flatMap(({ name, hooks = [] }) =>
    name === current.name
      ? hooks
      : hooks.map((hook) => ({ ...hook, subagent: name, event: hook.event === "Stop" ? "SubagentStop" : hook.event })),
  );
}

async function modelOf({ models, settings, mayPause }: Session, name: string | undefined): Promise<Model> {
  if (!name) throw new UsageError("Name a model with --model, such as --model openai/gpt-5.5.");
  if (!models.has(name)) models.set(name, await connect(chooseModel(name, settings, mayPause)));
  return models.get(name) as Model;
}

/** Saves before each call and at the end, so that a killed run can be resumed. A failure to save stops no work. */
function saver({ file, conversation }: Session, turn: TurnIo): (event: AgentEvent) => void {
  let failed = false;
  return ({ type, subagent }) => {
    if (failed || subagent || (type !== "call" && type !== "exit")) return;
    try {
      writeState(file, JSON.stringify(conversation));
    } catch (error) {
      failed = true;
      turn.emit({ type: "warning", text: `The conversation cannot be saved for --resume: ${messageOf(error)}` });
    }
  };
}
