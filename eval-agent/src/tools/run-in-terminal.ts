import { runShell } from "../workspace/shell.ts";
import { parameters, type Tool } from "./tool.ts";

/** Enough for most builds and tests. The model can ask for longer. */
const DEFAULT_TIMEOUT_MS = 120_000;
/** Long enough to see a server fail at start-up. */
const BACKGROUND_WAIT_MS = 1000;

export const runInTerminal: Tool<{ command: string; isBackground?: boolean; timeout?: number }> = {
  name: "run_in_terminal",
  kind: "execute",
  description:
    "Run a command in a new shell at the workspace's root. Set isBackground for a server. timeout is in milliseconds.",
  parameters: parameters(
    { command: { type: "string", minLength: 1 } },
    { explanation: { type: "string" }, isBackground: { type: "boolean" }, timeout: { type: "integer", minimum: 0 } },
  ),
  sensitive: true,
  async run({ command, isBackground, timeout }, { workspace, signal }) {
    const waitMs = isBackground ? BACKGROUND_WAIT_MS : timeout || DEFAULT_TIMEOUT_MS;
    // One pipe for both streams keeps their lines in the order in which they were written.
    const script = `exec 2>&1\n${command}`;
    const { stdout, stderr, code } = await runShell(script, { cwd: workspace.root, signal, waitMs, isBackground });
    const unfinished = isBackground ? "Still running in the background." : `Stopped after ${waitMs} ms.`;
    return `${(stdout + stderr).trimEnd()}\n${code === undefined ? unfinished : `Exit code: ${code}`}`.trimStart();
  },
};
