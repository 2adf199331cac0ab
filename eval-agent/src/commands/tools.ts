import { chooseModel } from "../models/connect.ts";
import { closeSession, customisationsOf, modeOf, openSession, toolSetFor } from "../session.ts";
import type { AgentSettings } from "../settings.ts";
import type { Tool } from "../tools/tool.ts";
import { matchesTool } from "../tools/tool-set.ts";
import { stopSignal } from "./signals.ts";
import { terminalTurn } from "./terminal.ts";

/** Lists every tool, whether the model would get it, and why. */
export async function main(settings: AgentSettings): Promise<number> {
  const session = await openSession(process.cwd(), settings);
  try {
    const customisations = await customisationsOf(session, terminalTurn(stopSignal()));
    const { profile } = chooseModel(modeOf(session).model ?? settings.model ?? "", settings, false);
    const { statuses } = toolSetFor(session, customisations, profile);
    const unknown = (modeOf(session).tools ?? []).filter(
      (entry) => !statuses.some(({ tool }) => matchesTool(entry, tool)),
    );
    const rows = [
      ...statuses.map(({ tool, state, reason }) => {
        const notes = [reason, state !== "off" && !settings.sandboxed && confirmationOf(tool)].filter(Boolean);
        const source = tool.origin ? `from ${tool.origin.source}` : "built in";
        return { name: tool.name, state, why: [source, ...notes].join("; ") };
      }),
      ...unknown.map((name) => ({ name, state: "off", why: "the mode names it, but there is no such tool here" })),
      ...customisations.skipped.map(({ name, reason }) => ({ name, state: "off", why: reason.split("\n", 1)[0] })),
    ];
    const width = Math.max(...rows.map(({ name }) => name.length));
    process.stdout.write(
      rows.map(({ name, state, why }) => `${name.padEnd(width)}  ${state.padEnd(8)}  ${why}\n`).join(""),
    );
    return 0;
  } finally {
    await closeSession(session);
  }
}

function confirmationOf({ sensitive }: Tool): string | undefined {
  if (!sensitive) return undefined;
  return sensitive === true ? "asks first" : "asks first for a sensitive path";
}
