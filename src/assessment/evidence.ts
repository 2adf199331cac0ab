/** Turns a comparison's stored records into what the gate reads. */
import type { Evidence, Trial } from "../domain/evidence.ts";
import type { Side } from "../domain/trial.ts";
import type { BlobFolder } from "../store/blobs.ts";
import type { TrialRecord } from "../store/trials.ts";
import { outdatedRecordings } from "../trials/stored.ts";
import type { Comparison } from "./comparison-trials.ts";

/** `earlier` are the trials that the comparison starts from. The result takes those and all that have been added. */
export function evidenceReader(
  blobs: Pick<BlobFolder, "has">,
  { tasks: all, rules, repeats, replay, most }: Comparison,
  earlier: TrialRecord[],
  seed: number,
): (trials: readonly TrialRecord[]) => Evidence {
  const tasks = all.map(({ name, spec }) => ({ name, category: spec.category }));
  const unreplayable = unreplayableTrials(blobs, earlier);
  return (records) => {
    const trials = records.map((trial) => gateTrialOf(trial, unreplayable));
    return { tasks, trials, rules, repeats, replay, most, seed };
  };
}

function gateTrialOf(trial: TrialRecord, unreplayable: Set<number>): Trial {
  const { id, contender, ranAs = contender, task, stored, finished } = trial;
  const sideOf = (name: string): Side => (name === "base" ? "base" : "head");
  const request = { ...trial.request, side: sideOf(ranAs) };
  const recorded = finished?.recording !== undefined && !unreplayable.has(id);
  const asked = stored ? { firstRequest: request } : { request };
  return { id, side: sideOf(contender), task, ...asked, result: finished?.result, recorded };
}

/**
 * The trials whose recording may not be replayed: it is gone, one of head's stored trials has already used it, or the
 * branch has since changed its first request.
 */
function unreplayableTrials(blobs: Pick<BlobFolder, "has">, trials: TrialRecord[]): Set<number> {
  const used = new Set(
    trials.filter(({ stored, contender }) => stored && contender === "head").map(({ origin }) => origin.id),
  );
  const isOutdated = outdatedRecordings(trials.filter(({ stored, contender }) => stored && contender === "base"));
  const isUnreplayable = (trial: TrialRecord): boolean => {
    const recording = trial.finished?.recording;
    return recording !== undefined && (used.has(trial.origin.id) || isOutdated(trial) || !blobs.has(recording));
  };
  return new Set(trials.filter(isUnreplayable).map(({ id }) => id));
}
