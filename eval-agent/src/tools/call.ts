/** Every tool call takes these steps: find the tool, validate the input, run hooks, confirm, run, cut the result. */
import { type OutputUnit, type Schema, Validator } from "@cfworker/json-schema";
import type { LoopAgent } from "../agent.ts";
import { type ToolCall, type ToolMessage, withNotices } from "../conversation.ts";
import { messageOf } from "../errors.ts";
import { Halt, type TurnIo } from "../turn.ts";
import { cutIfLong } from "./read-output.ts";
import type { Tool } from "./tool.ts";
import { unwrapCall } from "./tool-search.ts";

/** A failure becomes a result that the model can act on. Only cancellation and a hook's halt are thrown. */
export async function callTool(agent: LoopAgent, given: ToolCall, turn: TurnIo): Promise<ToolMessage> {
  const call = unwrapCall(given);
  const tool = agent.toolSet.callable.find(({ name }) => name === call.name);
  const notices: string[] = [];
  turn.emit({ type: "call", call, kind: tool?.kind ?? "other" });

  let text: string;
  let failed = false;
  try {
    if (!tool) throw new Error(`There is no tool named ${call.name} here.`);
    text = await runGuarded(agent, tool, call, notices, turn);
  } catch (error) {
    turn.signal.throwIfAborted();
    if (error instanceof Halt) throw error;
    text = `Error: ${messageOf(error)}`;
    failed = true;
  }
  // Half a surrogate pair is not valid JSON to a provider, and would fail every later request too.
  text = Buffer.from(withNotices(cutIfLong(agent, tool, text) || "(no output)", notices)).toString();
  const result: ToolMessage = { role: "tool", call: given, text, failed };
  turn.emit({ type: "result", result });
  return result;
}

async function runGuarded(
  agent: LoopAgent,
  tool: Tool,
  call: ToolCall,
  notices: string[],
  turn: TurnIo,
): Promise<string> {
  const asked = validated(tool, parse(call.arguments));
  const facts = { tool_name: tool.name, tool_use_id: call.id };
  const before = await agent.hooks("PreToolUse", { ...facts, tool_input: asked }, turn);
  notices.push(...before.context);
  if (before.blocked) throw new Error(`A hook blocked this call: ${before.blocked}`);
  const input = before.updatedInput ? validated(tool, before.updatedInput) : asked;

  const { sensitive } = tool;
  const isSensitive = (): boolean =>
    Boolean(typeof sensitive === "function" ? sensitive(input, agent.workspace.root) : sensitive);
  const mustAsk = before.permission ? before.permission === "ask" : !agent.settings.sandboxed && isSensitive();
  if (mustAsk && !(await turn.confirm(`Allow ${tool.name} ${JSON.stringify(input)}?`, call))) {
    throw new Error("The user did not allow this call. Do not try to get the same effect another way.");
  }

  const context = { ...agent, ...turn, callable: agent.toolSet.callable };
  const text = await untilAborted(tool.run(input, context), turn.signal);
  const after = await agent.hooks("PostToolUse", { ...facts, tool_input: input, tool_response: text }, turn);
  notices.push(...after.context, ...(after.blocked ? [`A hook objects to this result: ${after.blocked}`] : []));
  return text;
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json.trim() || "{}");
  } catch (error) {
    throw new Error(`The arguments are not JSON: ${messageOf(error)}`);
  }
}

function validated(tool: Tool, given: unknown): unknown {
  const input = tool.origin ? given : withoutNulls(given);
  const errors = errorsIn(input, tool.parameters);
  if (errors.length === 0) return input;
  const causes = errors.filter(({ keyword }) => keyword !== "properties" && keyword !== "items");
  const lines = causes.map(({ instanceLocation, error }) => `${instanceLocation.slice(2) || "arguments"}: ${error}`);
  throw new Error(`${lines.join("\n")}\nThe parameters of ${tool.name} are ${JSON.stringify(tool.parameters)}`);
}

/** Models often write null for a parameter that they mean to leave out. */
function withoutNulls(input: unknown): unknown {
  if (typeof input !== "object" || input === null || Array.isArray(input)) return input;
  return Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
}

/** A schema that cannot be applied here, as with another dialect's pattern, is left for its own tool to enforce. */
function errorsIn(input: unknown, schema: Schema): OutputUnit[] {
  try {
    // The validator writes notes of its own on the schema that it is given.
    return new Validator(structuredClone(schema), "2020-12", false).validate(input).errors;
  } catch {
    return [];
  }
}

/** Rejects as soon as the signal aborts, so that cancelling does not wait for work that ignores it. */
export function untilAborted<T>(work: T | Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}
