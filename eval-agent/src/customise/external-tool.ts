import { digestOf } from "../digest.ts";
import type { Tool } from "../tools/tool.ts";

/** OpenAI's limit on a tool's name, which is the shortest of the providers'. */
const MAX_NAME = 64;

/** A tool as an MCP server or an extension declares it. */
interface ToolDeclaration {
  name: string;
  description?: string;
  inputSchema?: Record<string, unknown>;
  readOnly?: boolean;
  run: Tool["run"];
}

/** A tool that is not built in asks before it runs, unless it says that it only reads. */
export function externalTool(source: string, prefix: string, declared: ToolDeclaration): Tool {
  const { $schema: _dialect, ...schema } = declared.inputSchema ?? {};
  return {
    name: portableName(prefix + declared.name),
    description: declared.description ?? "",
    parameters: { type: "object", properties: {}, ...schema },
    kind: "other",
    origin: { source, name: declared.name },
    sensitive: !declared.readOnly,
    run: declared.run,
  };
}

/** A name that every provider takes. */
function portableName(name: string): string {
  const safe = name.replace(/[^\w-]/g, "_").replace(/^[\d-]/, "_$&");
  return safe.length > MAX_NAME ? `${safe.slice(0, MAX_NAME - 7)}_${digestOf(name).slice(0, 6)}` : safe;
}
