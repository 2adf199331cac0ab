import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import { UsageError } from "../errors.ts";
import { closeSession, openSession, prompt } from "../session.ts";
import type { AgentSettings } from "../settings.ts";
import { describeExit } from "../turn.ts";
import { INTERRUPTED, stopSignal } from "./signals.ts";
import { printProgress, terminalTurn } from "./terminal.ts";

/** One turn with no editor. */
export async function main(settings: AgentSettings, words: string[]): Promise<number> {
  const request = words.join(" ") || (isatty(0) ? "" : await text(process.stdin));
  if (!request.trim()) throw new UsageError("Give a prompt as an argument or on standard input.");
  const session = await openSession(process.cwd(), settings, { mayPause: Boolean(settings.resume) });
  const exit = await prompt(session, request, terminalTurn(stopSignal())).finally(() => closeSession(session));
  if (exit.name === "done") return 0;
  printProgress(
    `Stopped (${describeExit(exit)}). To continue: eval-agent run --resume ${session.conversation.id} PROMPT`,
  );
  return exit.name === "cancelled" ? INTERRUPTED : 1;
}
