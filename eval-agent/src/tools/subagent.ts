import type { LoopAgent } from "../agent.ts";
import { SUBAGENT } from "../context/prompts.ts";
import { newConversation } from "../conversation.ts";
import type { Mode } from "../customise/mode.ts";
import { runTurn } from "../loop.ts";
import { chooseModel, connect } from "../models/connect.ts";
import { describeExit, Halt, type TurnIo } from "../turn.ts";
import { openWorkspace } from "../workspace/workspace.ts";
import { parameters, type Tool, type ToolContext } from "./tool.ts";
import { toolSetOf } from "./tool-set.ts";

/** A subagent does one small job, so it gets a fifth of the default for a turn. */
const MAX_TOOL_CALLS = 40;

export const BUILT_IN_SUBAGENTS: Mode[] = [
  {
    name: "search",
    description:
      "Have a cheaper model explore the workspace and answer a question. Use it when that takes several searches.",
    instructions: "Find the answer by searching and reading.",
    tools: ["read", "search"],
  },
  {
    name: "execution",
    description: "Have a cheaper model run builds or tests with long output and report only what failed, and why.",
    instructions: "Run what you are asked to, and diagnose what fails. Quote the errors that matter. Change no file.",
    tools: ["read", "search", "execute"],
  },
];

/** A mode as a tool. It works in a conversation of its own, and only its last message comes back. */
export function subagentTool(mode: Mode, model: string | undefined): Tool<{ query: string }> {
  return {
    name: `${mode.name.replace(/[^\w-]/g, "_")}_subagent`,
    kind: "think",
    description: mode.description,
    parameters: parameters({ query: { type: "string", minLength: 1 } }),
    unavailable: model ? undefined : "no cheaper model is known; name one with --subagent-model",
    async run({ query }, parent) {
      const agent = await subagentOf(parent, mode, model as string);
      const turn: TurnIo = {
        signal: parent.signal,
        confirm: parent.confirm,
        emit: (event) => parent.emit({ ...event, subagent: mode.name }),
      };
      const exit = await runTurn(agent, query, [], turn).finally(() => agent.model.close?.());
      if (exit.name === "stopped-by-hook") throw new Halt(exit.name, exit.detail);
      if (exit.name !== "done") throw new Error(`The subagent stopped (${describeExit(exit)}). Do this yourself.`);
      const last = agent.conversation.messages.at(-1);
      return last?.role === "assistant" ? last.text : "";
    },
  };
}

/** A subagent has no tool that its parent lacks, so it cannot be used to get around a mode. */
async function subagentOf(parent: ToolContext, mode: Mode, modelName: string): Promise<LoopAgent> {
  const maxToolCalls = Math.min(MAX_TOOL_CALLS, parent.settings.maxToolCalls);
  const settings = {
    ...parent.settings,
    maxToolCalls,
    effort: undefined,
    contextTokens: undefined,
    // Its history is never used after a pause, so longer retention is asked for only where it is free.
    extendedCache: parent.settings.extendedCache === false ? false : undefined,
  };
  const choice = chooseModel(modelName, settings, false);
  const model = await connect({ ...choice, cache: { ...choice.cache, extendedPrefix: parent.model.cache.extended } });
  const inherited = parent.callable.filter(({ kind, name }) => kind !== "think" && name !== "tool_search");
  const { editTool } = parent.model.profile;
  const conversation = newConversation(parent.conversation.id, parent.conversation.context);
  const identity = { agent_id: `${mode.name}-${parent.conversation.messages.length}`, agent_type: mode.name };
  return {
    subagent: mode.name,
    model,
    instructions: `${SUBAGENT}\n\n${mode.instructions}`,
    toolSet: toolSetOf(inherited, mode, { ...model.profile, editTool }, settings),
    conversation,
    workspace: openWorkspace(parent.workspace.root, conversation.seen, (edit) =>
      parent.emit({ type: "edit", ...edit }),
    ),
    cutResults: new Map(),
    hooks: (event, facts, turn) => parent.hooks(event, { ...facts, ...identity }, turn),
    settings,
  };
}
