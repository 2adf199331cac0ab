import type { Ran } from "../sandbox/sandbox.ts";

const ENDINGS: Record<Exclude<Ran["ending"], "exited">, string> = {
  timeout: "ran out of time",
  memory: "went over limits.memoryMb",
  processes: "went over limits.processes",
  disk: "went over limits.diskMb",
  output: "went over limits.outputMb",
  stopped: "was stopped",
};

export function describeEnding({ ending, exitCode }: Ran): string {
  return ending === "exited" ? `exited with ${exitCode}` : ENDINGS[ending];
}

/** A command's output, with a last line on why it was cut short, if it was. */
export function outputOf(who: string, ran: Ran): string {
  return ran.ending === "exited" ? ran.output : `${ran.output}\n[The ${who} ${describeEnding(ran)}.]\n`;
}
