/** The rule on how trials end: head may not crash, hang or hit a limit clearly more often than base, even after its work. */
import { endedNormally } from "../../domain/ending.ts";
import type { GateReason } from "../../domain/verdict.ts";
import { type Contrast, contrastOf } from "../../stats/contrast.ts";
import { criticalValue } from "../../stats/normal.ts";
import { interleavedOnly, mapSample, type Observation, type Sample, type TaskRecord } from "../../stats/samples.ts";
import { MISS_RATE, type Risks } from "../risks.ts";
import { isClosed, leaningOf } from "../sequential/boundaries.ts";

/** A rise of the tolerance is looked into once it is this many standard errors. */
const SUSPICIOUS = 1.5;
/** The sequential gate looks a few times, and each look gets this share of the rule's risk. */
const RISK_A_LOOK = 0.2;

export type BadEndings = Extract<GateReason, { kind: "bad-endings" }>;

/** Another tool's trial does not say how it ended. */
export function endedBadly(trial: Pick<Observation, "ending" | "exitCode">): boolean {
  return trial.ending !== undefined && !endedNormally(trial);
}

/** The change in the share of trials that end normally. */
function contrastOfEndings(samples: readonly Sample[], size: number): Contrast | undefined {
  const asEnding = (trial: Observation): Observation => ({
    outcome: endedBadly(trial) ? "failed" : "passed",
    measures: {},
  });
  return contrastOf(
    samples.map((sample) => mapSample(sample, asEnding)),
    size,
  );
}

function suspicion(samples: readonly Sample[], { tolerance }: Risks): Contrast | undefined {
  if (!samples.some(({ head, pairs }) => head.some(endedBadly) || pairs.some((pair) => endedBadly(pair.head))))
    return undefined;
  const seen = contrastOfEndings(samples, tolerance);
  return seen && -seen.change > Math.max(tolerance, SUSPICIOUS * Math.sqrt(seen.variance)) ? seen : undefined;
}

function isBeyondChance({ change, variance }: Contrast, risk: number, { tolerance }: Risks): boolean {
  return -change > Math.max(tolerance / 2, criticalValue(risk) * Math.sqrt(variance));
}

function reasonOf({ base, head }: Contrast, certain: boolean): BadEndings {
  return { kind: "bad-endings", base: 1 - base, head: 1 - head, certain };
}

/** For trials whose number was fixed beforehand. Nothing unless head's look worse by the tolerance. */
export function endingsOf(samples: readonly Sample[], risks: Risks): BadEndings | undefined {
  const seen = suspicion(samples, risks);
  return seen && reasonOf(seen, isBeyondChance(seen, risks.endings, risks));
}

/** Any trials can raise a suspicion. It is `open` until live trials that ran side by side settle it. */
export function lookAtEndings(
  records: readonly TaskRecord[],
  samples: readonly Sample[],
  risks: Risks,
): BadEndings | "open" | undefined {
  const seen = suspicion(samples, risks);
  if (!seen) return undefined;
  const live = contrastOfEndings(records.map(interleavedOnly), -seen.change);
  if (live && isBeyondChance(live, RISK_A_LOOK * risks.endings, risks)) return reasonOf(seen, true);
  const isCleared =
    live?.tasks === records.length && (leaningOf(live, -seen.change) >= -Math.log(MISS_RATE) || isClosed(live, risks));
  return isCleared ? undefined : "open";
}
