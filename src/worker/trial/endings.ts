import type { Ending } from "../../domain/trial.ts";
import type { Ran } from "../sandbox/sandbox.ts";

interface End {
  ending: Ran["ending"] | Ending;
  exitCode?: number;
}

const ENDINGS: Record<Exclude<End["ending"], "exited">, string> = {
  timeout: "ran out of time",
  memory: "went over limits.memoryMb",
  processes: "went over limits.processes",
  disk: "went over limits.diskMb",
  output: "went over limits.outputMb",
  tokens: "went over limits.tokens or limits.usd",
  stopped: "was stopped",
};

export function endedNormally({ ending, exitCode }: Partial<End>): boolean {
  return ending === "exited" && exitCode === 0;
}

export function describeEnding({ ending, exitCode }: End): string {
  return ending === "exited" ? `exited with ${exitCode}` : ENDINGS[ending];
}

/** A command's output, with a last line on why it was cut short, if it was. */
export function outputOf(who: string, ran: End & Pick<Ran, "output">): string {
  return ran.ending === "exited" ? ran.output : `${ran.output}\n[The ${who} ${describeEnding(ran)}.]\n`;
}
