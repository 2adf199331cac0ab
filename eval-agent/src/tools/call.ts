import { Validator } from "@cfworker/json-schema";
import type { ToolCall, ToolMessage } from "../conversation.ts";
import { messageOf } from "../errors.ts";
import type { Tool, ToolContext } from "./tool.ts";

/** Never throws: whatever goes wrong is a result that the model can act on. */
export async function callTool(tools: Tool[], call: ToolCall, context: ToolContext): Promise<ToolMessage> {
  try {
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool) throw new Error(`There is no tool named ${call.name}.`);
    const input: unknown = JSON.parse(call.arguments || "{}");
    const { errors } = new Validator(structuredClone(tool.parameters), "2020-12", false).validate(input);
    if (errors.length > 0) throw new Error(errors.map(({ error }) => error).join(" "));
    return { role: "tool", call, text: await tool.run(input, context), failed: false };
  } catch (error) {
    return { role: "tool", call, text: `Error: ${messageOf(error)}`, failed: true };
  }
}
