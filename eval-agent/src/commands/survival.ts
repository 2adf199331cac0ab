import { setTimeout as sleep } from "node:timers/promises";
import { TEN_MINUTES_MS, writeDueEvents } from "../live/survival.ts";
import type { AgentSettings } from "../settings.ts";

/** A timer may fire a little early by the wall clock. */
const MARGIN_MS = 1000;

/** Writes the survival events that are due; with `wait`, again after ten minutes. */
export async function main({ stateDir }: AgentSettings, words: string[]): Promise<number> {
  const waited = words.includes("wait") ? sleep(TEN_MINUTES_MS + MARGIN_MS) : undefined;
  let written = writeDueEvents(stateDir, Date.now());
  if (waited) written += await waited.then(() => writeDueEvents(stateDir, Date.now()));
  console.log(`Survival events written: ${written}`);
  return 0;
}
