/** Writes a turn's counts to the events file. No code, prompt or path is ever part of an event. */
import { randomUUID } from "node:crypto";
import { messageOf } from "../errors.ts";
import { openJsonLines } from "../state.ts";
import type { Observer, TurnIo } from "../turn.ts";
import { type EventSink, headOf, type PendingEdits, savePending } from "./pending-edits.ts";
import { startSurvivalProcess } from "./timer.ts";

export function turnEventWriter(sink: EventSink, turn: TurnIo): Observer {
  const append = openJsonLines(sink.events);
  const head = headOf(sink.root);
  const start = performance.now();
  const counts = { tokens: 0, tool_calls: 0, first_edit_s: undefined as number | undefined };
  const edits = new Map<string, PendingEdits["edits"][number]>();
  let editedAt = 0;

  function finish(): void {
    const id = randomUUID();
    append({ type: "turn", id, time: new Date().toISOString(), ...sink.assignment, ...counts });
    if (edits.size > 0) savePending({ ...sink, id, head, editedAt, endedAt: Date.now(), edits: [...edits.values()] });
    startSurvivalProcess(sink.stateDir, edits.size > 0, warn);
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
