/** Gives an agent a task's prompts. */

import { describeEnding, endedNormally } from "../../../domain/ending.ts";
import type { Agent } from "../../../domain/policy/agent.ts";
import { createExcerpt } from "../../sandbox/process/output.ts";
import type { Ran, SandboxCommand, SandboxInstance } from "../../sandbox/sandbox.ts";
import type { Talk } from "./acp.ts";

export type Driver = (cell: SandboxInstance, command: SandboxCommand, prompts: string[]) => Promise<Ran>;

/** The protocol's library is slow to load, so it is loaded only for an agent that speaks it, before its clock starts. */
export async function driverFor(protocol: Agent["protocol"]): Promise<Driver> {
  if (protocol === "command") return byCommand;
  const { converse } = await import("./acp.ts");
  return async (cell, command, prompts) => {
    const said = createExcerpt();
    const conversation = { cwd: command.cwd, prompts, say: (text: string) => said.add(Buffer.from(text)) };
    let talk: Promise<Talk> | undefined;
    const stdin: SandboxCommand["stdin"] = (input, output) => (talk = converse(conversation, input, output));
    const ran = await cell.run({ ...command, stdin });
    const { reply = "", failed = true } = (await talk) ?? {};
    // Benchgate ends the process once the conversation is over, so the conversation stands in for its exit code.
    const exitCode = ran.ending === "exited" ? ran.exitCode || Number(failed) : undefined;
    return { ...ran, exitCode, output: ran.output + said.text(), reply: Buffer.from(reply) };
  };
}

/** The command runs once a turn, on the same workspace and HOME. */
function byCommand(cell: SandboxInstance, command: SandboxCommand, prompts: string[]): Promise<Ran> {
  const turn = (index: number): Promise<Ran> => {
    const env = { ...command.env, BENCHGATE_TURN: String(index + 1) };
    return cell.run({ ...command, env, keepReply: true, stdin: promptOf(prompts.slice(0, index + 1)) });
  };
  return inTurn(prompts.length, turn, ({ ending }) => ending === "exited");
}

/**
 * Runs `count` commands, for as long as `goOn` says, and tells of them as of one. A turn that ends normally does not
 * hide an earlier one that did not. The reply is the last turn's, so there is none if that turn was not reached.
 */
export async function inTurn(
  count: number,
  run: (index: number) => Promise<Ran>,
  goOn: (ran: Ran) => boolean,
): Promise<Ran> {
  if (count === 1) return run(0);
  const said = createExcerpt();
  let firstBad: Ran | undefined;
  for (let index = 0; ; index++) {
    const ran = await run(index);
    said.add(Buffer.from(ran.output));
    const isLast = index === count - 1;
    if (isLast || !goOn(ran)) {
      const { ending, exitCode } = ran.ending === "exited" ? (firstBad ?? ran) : ran;
      return { ...ran, ending, exitCode, output: said.text(), reply: isLast ? ran.reply : undefined };
    }
    if (endedNormally(ran)) continue;
    firstBad ??= ran;
    said.add(Buffer.from(`\n[Turn ${index + 1} ${describeEnding(ran)}.]\n`));
  }
}

/** A command need not remember anything, so each later turn repeats what was asked before. */
function promptOf(asked: string[]): string {
  const [now = "", ...before] = asked.toReversed();
  if (before.length === 0) return now;
  const earlier = before.reverse().map((text) => `<earlier-request>\n${text.trimEnd()}\n</earlier-request>\n\n`);
  return `You have already answered these requests, in this workspace:\n\n${earlier.join("")}The request now:\n\n${now}`;
}
