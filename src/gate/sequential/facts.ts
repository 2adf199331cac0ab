import type { Evidence, GateState } from "../../domain/evidence.ts";
import { type Contrast, contrastOf } from "../../stats/contrast.ts";
import { type Sampled, type TaskRecord, viewOf } from "../../stats/samples.ts";
import { scoredRecords } from "../../stats/scores.ts";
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
  /** Whether its records count trials by their scores. */
  ofScore?: boolean;
}

export function lookAt(evidence: Evidence, records: readonly TaskRecord[], state: GateState): Look {
  const [risks, samples] = [risksOf(evidence.rules, records), records.map(viewOf(state))];
  const contrast = contrastOf(samples, risks.tolerance);
  const [replay, costMeasure] = [chooseReplays(evidence, state), costMeasureOf({ records, samples })];
  const nextRound = (evidence.trials.findLast(({ request }) => request)?.request?.round ?? -1) + 1;
  return { evidence, state, risks, records, samples, contrast, replay, costMeasure, nextRound };
}

/** The looks at the figures that the gate tests: the pass rate and then, where trials have scores, the mean score. */
export function figuresOf(look: Look): Look[] {
  const records = scoredRecords(look.records);
  if (!records) return [look];
  const samples = records.map(viewOf(look.state));
  return [look, { ...look, records, samples, contrast: contrastOf(samples, look.risks.tolerance), ofScore: true }];
}

/** A look once every task has run on both sides. */
export type CoveredLook = Look & { contrast: Contrast };
