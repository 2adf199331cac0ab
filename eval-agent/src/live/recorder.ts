/** Writes a turn's counts to the events file. No code, prompt or path is ever part of an event. */
import { spawn } from "node:child_process";
import type { Turn } from "../agent.ts";
import { messageOf } from "../errors.ts";
import { jsonLines, type Observer } from "../observers.ts";
import { headOf, type Pending, type Recording, savePending } from "./pending.ts";

export function recorder(recording: Recording, turn: Turn): Observer {
  const append = jsonLines(recording.events);
  const head = headOf(recording.root);
  const start = performance.now();
  const counts = { tokens: 0, tool_calls: 0, first_edit_s: undefined as number | undefined };
  const edits = new Map<string, Pending["edits"][number]>();
  let editedAt = 0;

  function finish(): void {
    append({ type: "turn", time: new Date().toISOString(), ...recording.assignment, ...counts });
    if (edits.size > 0) savePending({ ...recording, head, editedAt, endedAt: Date.now(), edits: [...edits.values()] });
    // The agent has usually exited long before ten minutes are up, so a process of its own does the waiting.
    const words = [
      process.argv[1] as string,
      "survival",
      "--state-dir",
      recording.stateDir,
      ...(edits.size > 0 ? ["wait"] : []),
    ];
    spawn(process.execPath, words, { detached: true, stdio: "ignore" }).on("error", warn).unref();
  }

  function warn(error: unknown): void {
    turn.emit({ type: "warning", text: `The experiment's events were not written: ${messageOf(error)}` });
  }

  return (event) => {
    if (event.type === "reply") counts.tokens += event.reply.usage.input + event.reply.usage.output;
    if (event.type === "call") counts.tool_calls += 1;
    if (event.type === "edit") {
      const { file, before, after } = event;
      counts.first_edit_s ??= Math.round(performance.now() - start) / 1000;
      edits.set(file, { file, before: edits.get(file)?.before ?? before, after });
      editedAt = Date.now();
    }
    if (event.type !== "exit" || event.subagent) return;
    try {
      finish();
    } catch (error) {
      warn(error);
    }
  };
}
