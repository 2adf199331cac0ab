import { setMaxListeners } from "node:events";
import type { Launcher } from "../jobs/spending.ts";
import { settle } from "../store/trials.ts";
import type { Dossier, Entry } from "./records.ts";

/** The gate reads every trial when it is asked, so while many are still out it is asked no more often than this. */
const PAUSE_MS = 250;
const MANY = 32;

/** The trials of one comparison that have been handed to the launcher and have not come back. */
export interface Flight {
  out: ReadonlySet<Entry>;
  /** Does nothing for a trial that is already out. Its result appears on the entry. */
  send(entry: Entry): void;
  /** Waits until it is worth asking the gate again, and returns the trials that have finished since the last time. */
  landed(): Promise<Entry[]>;
  /** Stops the trials that are still out. They stay pending. */
  recall(): Promise<void>;
}

export function openFlight(launcher: Launcher, dossier: Dossier, runSignal: AbortSignal): Flight {
  const recalled = new AbortController();
  const signal = AbortSignal.any([runSignal, recalled.signal]);
  setMaxListeners(0, signal);
  const out = new Set<Entry>();
  const trips = new Set<Promise<void>>();
  const arrivals: Entry[] = [];
  const failures: unknown[] = [];
  let wake = (): void => {};

  async function fly(entry: Entry): Promise<void> {
    const finished = await launcher.launch(entry.record.job, dossier.orderFor(entry), signal);
    if (!finished) return;
    entry.record = settle({ ...entry.record, assessment: launcher.assessment }, finished);
    entry.trial = { ...entry.trial, result: finished.result, recorded: finished.recording !== undefined };
    arrivals.push(entry);
  }

  return {
    out,
    send(entry) {
      if (out.has(entry)) return;
      out.add(entry);
      const trip: Promise<void> = fly(entry)
        .catch((error) => void failures.push(error))
        .then(() => {
          out.delete(entry);
          trips.delete(trip);
          if (out.size < MANY || failures.length > 0) wake();
        });
      trips.add(trip);
    },
    async landed() {
      if (arrivals.length === 0 || out.size >= MANY) {
        let timer: NodeJS.Timeout | undefined;
        await new Promise<void>((resolve) => {
          wake = resolve;
          timer = setTimeout(resolve, PAUSE_MS);
        });
        clearTimeout(timer);
      }
      runSignal.throwIfAborted();
      if (failures.length > 0) throw failures[0];
      return arrivals.splice(0);
    },
    async recall() {
      recalled.abort();
      await Promise.all(trips);
    },
  };
}
