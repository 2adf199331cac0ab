/** Gives an agent a task's prompts. */
import type { Agent } from "../../domain/agent.ts";
import { createExcerpt } from "../sandbox/output.ts";
import type { Cell, Command, Ran } from "../sandbox/sandbox.ts";

export type Driver = (cell: Cell, command: Command, prompts: string[]) => Promise<Ran>;

/** The protocol's library is slow to load, so it is loaded only for an agent that speaks it, before its clock starts. */
export async function driverFor(protocol: Agent["protocol"]): Promise<Driver> {
  if (protocol === "command") return byCommand;
  const { converse } = await import("./acp.ts");
  return async (cell, command, prompts) => {
    const said = createExcerpt();
    const conversation = { cwd: command.cwd, prompts, say: (text: string) => said.add(Buffer.from(text)) };
    const ran = await cell.run({ ...command, stdin: (input, output) => converse(conversation, input, output) });
    return { ...ran, output: ran.output + said.text() };
  };
}

/** The command runs once a turn, on the same workspace and HOME. */
async function byCommand(cell: Cell, command: Command, prompts: string[]): Promise<Ran> {
  const said = createExcerpt();
  for (let turn = 1; ; turn++) {
    const env = { ...command.env, BENCHGATE_TURN: String(turn) };
    const ran = await cell.run({ ...command, env, stdin: promptOf(prompts.slice(0, turn)) });
    if (prompts.length === 1) return ran;
    said.add(Buffer.from(ran.output));
    if (turn === prompts.length || ran.ending !== "exited") return { ...ran, output: said.text() };
  }
}

/** A command need not remember anything, so each later turn repeats what was asked before. */
function promptOf(asked: string[]): string {
  const [now = "", ...before] = asked.toReversed();
  if (before.length === 0) return now;
  const earlier = before.reverse().map((text) => `<earlier-request>\n${text.trimEnd()}\n</earlier-request>\n\n`);
  return `You have already answered these requests, in this workspace:\n\n${earlier.join("")}The request now:\n\n${now}`;
}
