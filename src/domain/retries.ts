/** What every strategy does about trials that end in an error: each is tried again, and many in a row are an outage. */

import { isBlameless } from "../gate/rules/errors.ts";
import type { TrialResult } from "./trial.ts";

/** The gateway has already retried each model call, so a trial that meets an error five times will go on doing so. */
const MOST_RETRIES = 4;
/** Were a fifth of all trials errors by chance, this many in a row would come about once in 400,000 trials. */
const OUTAGE_RUN = 8;

export function mayRetry({ retries = 0 }: { retries?: number }): boolean {
  return retries < MOST_RETRIES;
}

/** Whether the latest results, in order, are nothing but errors. */
export function endsInOutage(results: readonly TrialResult[]): boolean {
  const latest = results.filter((result) => !isBlameless(result)).slice(-OUTAGE_RUN);
  return latest.length === OUTAGE_RUN && latest.every(({ outcome }) => outcome === "error");
}
