/** When a model call fails, the gateway sends a recorded request as a control. This chooses the recording. */

import type { BlobFolder } from "../store/blobs.ts";
import type { TrialRecord } from "../store/trials.ts";
import type { Digest } from "../util/digest.ts";

export interface ControlRecordings {
  add(trial: TrialRecord): void;
  /** The contender's newest recording of this task, or else of any, in which every call was answered. */
  recordingOf(contender: string, task: string): Digest | undefined;
}

export function createControls(blobs: Pick<BlobFolder, "has">, earlier: TrialRecord[]): ControlRecordings {
  const byContender = new Map<string, Map<string, Digest>>();
  function add({ contender, task, finished }: TrialRecord): void {
    if (!finished?.recording || finished.result.unanswered) return;
    byContender.set(contender, (byContender.get(contender) ?? new Map()).set(task, finished.recording));
  }
  for (const trial of earlier) if (trial.finished?.recording && blobs.has(trial.finished.recording)) add(trial);
  return {
    add,
    recordingOf(contender, task) {
      const byTask = byContender.get(contender);
      return byTask?.get(task) ?? byTask?.values().next().value;
    },
  };
}
