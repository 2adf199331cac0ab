import { openSync } from "node:fs";
import { isatty, ReadStream } from "node:tty";
import type { AgentEvent, TurnIo } from "../agent.ts";
import { orNothing } from "../workspace/files.ts";

type Listener = (event: AgentEvent) => void;

/** Standard output gets the final answer, and progress goes to standard error. A terminal shows words as they come. */
export function terminalTurn(signal: AbortSignal): TurnIo {
  const showWords = isatty(1) ? streamWords() : holdAnswer();
  return {
    signal,
    confirm: (question) => confirm(question, signal),
    emit(event) {
      if (!event.subagent) showWords(event);
      const indent = event.subagent ? "  " : "";
      if (event.type === "warning") say(`Warning: ${event.text}`);
      if (event.type === "call") say(`${indent}> ${event.call.name} ${event.call.arguments}`.slice(0, 160));
      if (event.type === "result" && event.result.failed) say(`${indent}  ${event.result.text.split("\n", 1)[0]}`);
    },
  };
}

function streamWords(): Listener {
  let midLine = false;
  return (event) => {
    if (event.type === "text") process.stdout.write(printable(event.text));
    else if (midLine) process.stdout.write("\n");
    midLine = event.type === "text" && !event.text.endsWith("\n");
  };
}

/** A message is known to be the answer only when the turn ends with no further call. */
function holdAnswer(): Listener {
  let held = "";
  return (event) => {
    if (event.type === "reply") held = event.reply.message.text;
    if (!held || !["call", "request", "exit"].includes(event.type)) return;
    const stream = event.type === "exit" ? process.stdout : process.stderr;
    stream.write(printable(held.endsWith("\n") ? held : `${held}\n`));
    held = "";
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
