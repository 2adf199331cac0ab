import { openSync } from "node:fs";
import { isatty, ReadStream } from "node:tty";
import type { Turn } from "../agent.ts";
import { orNothing } from "../workspace/files.ts";

/** The model's words go to standard output, and all else to standard error. */
export function terminalTurn(signal: AbortSignal): Turn {
  let midLine = false;
  return {
    signal,
    confirm: (question) => confirm(question, signal),
    emit(event) {
      if (event.type === "text") {
        if (event.subagent) return;
        process.stdout.write(printable(event.text));
        midLine = !event.text.endsWith("\n");
        return;
      }
      if (midLine) process.stdout.write("\n");
      midLine = false;
      const indent = event.subagent ? "  " : "";
      if (event.type === "warning") say(`Warning: ${event.text}`);
      if (event.type === "call") say(`${indent}> ${event.call.name} ${event.call.arguments}`.slice(0, 160));
      if (event.type === "result" && event.result.failed) say(`${indent}  ${event.result.text.split("\n", 1)[0]}`);
    },
  };
}

export function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/** A model or a file must not be able to redraw the terminal, least of all around a question. */
function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, "");
}

/** Asks on the terminal itself, since standard input may have held the prompt. */
async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  const terminal = isatty(2) ? orNothing(() => openSync("/dev/tty", "r")) : undefined;
  if (terminal === undefined) {
    say(`${question.slice(0, 200)} No: there is no terminal to ask on. In a sandbox, pass --sandboxed.`);
    return false;
  }
  const { createInterface } = await import("node:readline");
  const input = new ReadStream(terminal);
  const lines = createInterface({ input, signal });
  process.stderr.write(`${printable(question)} [y/N] `);
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  input.destroy();
  return /^y(es)?$/i.test(value?.trim() ?? "");
}
