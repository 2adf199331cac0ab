import type { ToolEnvironment } from "./tools/tool.ts";
import type { ToolSet } from "./tools/tool-set.ts";

/** Everything that the loop works with. The main agent and a subagent differ only in these values. */
export interface LoopAgent extends ToolEnvironment {
  /** A subagent's name. */
  subagent?: string;
  /** The part of the system prompt that comes before the conversation's context. */
  instructions: string;
  toolSet: ToolSet;
}
