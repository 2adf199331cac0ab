import { describeEnding, type Ended } from "../../domain/ending.ts";

/** A command's output, with a last line on why it was cut short, if it was. */
export function outputOf(who: string, ran: Ended & { output: string }): string {
  return ran.ending === "exited" ? ran.output : `${ran.output}\n[The ${who} ${describeEnding(ran)}.]\n`;
}
