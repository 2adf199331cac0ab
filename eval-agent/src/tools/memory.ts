import { workspaceState, writeState } from "../state.ts";
import { readIfPresent } from "../workspace/files.ts";
import { parameters, type Tool } from "./tool.ts";

export const memory: Tool<{ note: string }> = {
  name: "memory",
  kind: "other",
  description: "Save a lasting fact about this workspace or the user's wishes, for later conversations.",
  parameters: parameters({ note: { type: "string", minLength: 1, maxLength: 500 } }),
  run({ note }, { settings, workspace }) {
    const { memoryFile } = workspaceState(settings.stateDir, workspace.root);
    const line = `- ${note.trim().replace(/\s+/g, " ")}`;
    const others = (readIfPresent(memoryFile) ?? "").split("\n").filter((old) => old && old !== line);
    writeState(memoryFile, `${[...others, line].join("\n")}\n`);
    return "Saved.";
  },
};
