/** Runs a command once for each of a task's prompts. */
import { describeEnding, endedNormally } from "../../../domain/ending.ts";
import { createExcerpt } from "../../sandbox/process/output.ts";
import type { Ran, SandboxCommand, SandboxInstance } from "../../sandbox/sandbox.ts";

/** Every turn has the same workspace and HOME, and gets its prompt on standard input. */
export function converseByCommand(instance: SandboxInstance, command: SandboxCommand, prompts: string[]): Promise<Ran> {
  const turn = (index: number): Promise<Ran> => {
    const env = { ...command.env, BENCHGATE_TURN: String(index + 1) };
    const stdin = promptOf(prompts[index] ?? "", prompts.slice(0, index));
    return instance.run({ ...command, env, keepReply: true, stdin });
  };
  return runTurns(prompts.length, turn, ({ ending }) => ending === "exited");
}

/**
 * Runs `count` commands, for as long as `goOn` says, and reports them as one. A turn that ends normally does not
 * hide an earlier one that did not. The reply is the last turn's, so there is none if that turn was not reached.
 */
export async function runTurns(
  count: number,
  run: (index: number) => Promise<Ran>,
  goOn: (ran: Ran) => boolean,
): Promise<Ran> {
  if (count === 1) return run(0);
  const output = createExcerpt();
  let firstBad: Ran | undefined;
  for (let index = 0; ; index++) {
    const ran = await run(index);
    output.add(Buffer.from(ran.output));
    const isLast = index === count - 1;
    if (isLast || !goOn(ran)) {
      const { ending, exitCode } = ran.ending === "exited" ? (firstBad ?? ran) : ran;
      return { ...ran, ending, exitCode, output: output.text(), reply: isLast ? ran.reply : undefined };
    }
    if (endedNormally(ran)) continue;
    firstBad ??= ran;
    output.add(Buffer.from(`\n[Turn ${index + 1} ${describeEnding(ran)}.]\n`));
  }
}

/** A command need not remember anything, so each later turn repeats what was asked before. */
function promptOf(now: string, before: string[]): string {
  if (before.length === 0) return now;
  const earlier = before.map((text) => `<earlier-request>\n${text.trimEnd()}\n</earlier-request>\n\n`);
  return `You have already answered these requests, in this workspace:\n\n${earlier.join("")}The request now:\n\n${now}`;
}
