/**
 * Deferred tools. A schema arrives as the result of `tool_search` and the tool is called through `call_tool`, so the
 * list of tools never changes and the cached prefix holds, on every protocol.
 */
import { argumentsOf, type Message, type ToolCall } from "../conversation.ts";
import type { ToolSchema } from "../models/model.ts";
import { parameters, type Tool } from "./tool.ts";

/** These limits trade the chance of showing the right tool against tokens, which every later round pays again. */
const RESULTS = 5;
/** Past the best match, a result that would take the answer over this size gives only its name. */
const ANSWER_CHARACTERS = 6000;
const GUIDE_CHARACTERS = 1200;

export const CALL_TOOL: ToolSchema = {
  name: "call_tool",
  description: "Call a tool that tool_search has found.",
  parameters: parameters({ name: { type: "string" }, arguments: { type: "object", additionalProperties: true } }),
};

export function toolSearch(deferred: Tool[]): Tool<{ query: string }> {
  return {
    name: "tool_search",
    kind: "read",
    description: "Find more tools, with their parameters. Describe one action in plain words, or give a tool's name.",
    parameters: parameters({ query: { type: "string", minLength: 1 } }),
    async run({ query }, context) {
      const named = deferred.filter(({ name, origin }) => [name, origin?.name].includes(query.trim()));
      if (named.length > 0) return describe(named, []);
      const { searchIn } = await import("../search/search.ts");
      const entries = deferred.map((tool) => ({ tool, name: labelOf(tool), text: tool.description }));
      const found = (await searchIn(entries, context)(query)).slice(0, RESULTS);
      const tools = found.map(({ tool }) => tool);
      return describe(tools, context.conversation.messages) || "No tool matches. Try other words.";
    },
  };
}

function labelOf({ name, origin }: Tool): string {
  return origin ? `${origin.source} ${origin.name}` : name;
}

/** One line of JSON for each tool. A schema that is already in the conversation is not repeated. */
function describe(tools: Tool[], messages: Message[]): string {
  let room = ANSWER_CHARACTERS;
  const lines = tools.map(({ name, description, parameters }, rank) => {
    const whole = JSON.stringify({ name, description, parameters });
    if (messages.some(({ text }) => text.includes(whole)))
      return JSON.stringify({ name, parameters: "As shown earlier." });
    const brief = { name, description: description.slice(0, 200), parameters: "Search for this name to see them." };
    const line = rank === 0 || whole.length <= room ? whole : JSON.stringify(brief);
    room -= line.length;
    return line;
  });
  return lines.join("\n");
}

/** Tells the model what there is to search for: each source, with as many of its tools' names as fit. */
export function guideTo(deferred: Tool[]): string {
  const sources = [...new Set(deferred.map(({ origin }) => origin?.source))];
  const lines = sources.map((source) => {
    const names = deferred.filter(({ origin }) => origin?.source === source).map(({ origin }) => origin?.name);
    const all = names.join(", ");
    const room = GUIDE_CHARACTERS / sources.length;
    return `${source} (${names.length}): ${all.length > room ? all.slice(0, room).replace(/[^ ]*$/, "...") : all}`;
  });
  return `More tools can be found with tool_search:\n${lines.join("\n")}`;
}

/** The call inside a `call_tool`, so that hooks, confirmation and the user see the real tool. */
export function unwrapCall(call: ToolCall): ToolCall {
  if (call.name !== CALL_TOOL.name) return call;
  const { name, arguments: input = {} } = argumentsOf(call);
  return { id: call.id, name: String(name), arguments: typeof input === "string" ? input : JSON.stringify(input) };
}
