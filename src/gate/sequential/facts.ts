import type { Evidence, GateState } from "../../domain/evidence.ts";
import { type Contrast, contrastOf } from "../../stats/contrast.ts";
import { type Sampled, type TaskRecord, viewOf } from "../../stats/samples.ts";
import { chooseReplays, type ReplayChoice } from "../replay.ts";
import { type Risks, risksOf } from "../risks.ts";
import { type CostMeasure, costMeasureOf } from "../rules/limits.ts";

/** The facts that one look of the sequential test works from. They are computed once, from the finished rounds. */
export interface Look extends Sampled {
  evidence: Evidence;
  state: GateState;
  risks: Risks;
  /** Of the samples. Absent until some task has run on both sides. */
  contrast?: Contrast;
  replay: ReplayChoice;
  costMeasure: CostMeasure;
  nextRound: number;
}

export function lookAt(evidence: Evidence, records: readonly TaskRecord[], state: GateState): Look {
  const [risks, samples] = [risksOf(evidence.rules), records.map(viewOf(state))];
  const contrast = contrastOf(samples, risks.tolerance);
  const [replay, costMeasure] = [chooseReplays(evidence, state), costMeasureOf({ records, samples })];
  const nextRound = (evidence.trials.findLast(({ request }) => request)?.request?.round ?? -1) + 1;
  return { evidence, state, risks, records, samples, contrast, replay, costMeasure, nextRound };
}
