import type { Message } from "./conversation.ts";
import type { Listener, Model } from "./models/model.ts";
import { callTool } from "./tools/call.ts";
import type { Tool } from "./tools/tool.ts";
import type { Workspace } from "./workspace/workspace.ts";

const MAX_TOOL_CALLS = 200;

export interface Agent {
  model: Model;
  system: string;
  tools: Tool[];
  workspace: Workspace;
  messages: Message[];
}

export type Exit = "done" | "tool-call-limit" | "output-limit" | "refused";

/** One turn: rounds of thinking, acting and observing, until the model has nothing more to call. */
export async function runTurn(agent: Agent, prompt: string, listener: Listener): Promise<Exit> {
  const { model, system, workspace, messages } = agent;
  const tools = agent.tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  messages.push({ role: "user", text: prompt });
  for (let calls = 0; calls < MAX_TOOL_CALLS; ) {
    const { message, stop } = await model.respond({ system, tools, messages }, listener);
    if (stop !== "complete") return stop;
    messages.push(message);
    if (message.calls.length === 0) return "done";
    for (const call of message.calls) messages.push(await callTool(agent.tools, call, { workspace, ...listener }));
    calls += message.calls.length;
  }
  return "tool-call-limit";
}
