import { openSync } from "node:fs";
import { isatty, ReadStream } from "node:tty";
import type { Observer, TurnIo } from "../turn.ts";
import { orNothing } from "../workspace/files.ts";

/** Standard output gets the final answer, and standard error the progress. A terminal shows text as it streams. */
export function terminalTurn(signal: AbortSignal): TurnIo {
  const showText = isatty(1) ? streamText() : holdAnswer();
  return {
    signal,
    confirm: (question) => confirm(question, signal),
    emit(event) {
      if (!event.subagent) showText(event);
      const indent = event.subagent ? "  " : "";
      if (event.type === "warning") printProgress(`Warning: ${event.text}`);
      if (event.type === "call") printProgress(`${indent}> ${event.call.name} ${event.call.arguments}`.slice(0, 160));
      if (event.type === "result" && event.result.failed)
        printProgress(`${indent}  ${event.result.text.split("\n", 1)[0]}`);
    },
  };
}

function streamText(): Observer {
  let midLine = false;
  return (event) => {
    if (event.type === "text") process.stdout.write(printable(event.text));
    else if (midLine) process.stdout.write("\n");
    midLine = event.type === "text" && !event.text.endsWith("\n");
  };
}

/** A message is known to be the answer only when the turn ends with no further call. */
function holdAnswer(): Observer {
  let held = "";
  return (event) => {
    if (event.type === "reply") held = event.reply.message.text;
    if (!held || !["call", "request", "exit"].includes(event.type)) return;
    const stream = event.type === "exit" ? process.stdout : process.stderr;
    stream.write(printable(held.endsWith("\n") ? held : `${held}\n`));
    held = "";
  };
}

export function printProgress(text: string): void {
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
    printProgress(`${question.slice(0, 200)} No: there is no terminal to ask on. In a sandbox, pass --sandboxed.`);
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
