/** The rule on how trials end: head may not crash, hang or hit a limit clearly more often than base, even if it passes. */
import { endedNormally } from "../../domain/ending.ts";
import type { GateReason } from "../../domain/verdict.ts";
import { type Contrast, contrastOf } from "../../stats/contrast.ts";
import { criticalValue } from "../../stats/distributions.ts";
import { interleavedOnly, mapPair, type Observation, type Sampled, trialsOf } from "../../stats/samples.ts";
import type { Risks } from "../risks.ts";
import { isClosed, rulesOutDrop } from "../sequential/boundaries.ts";

/** A rise of over the tolerance is looked into from this many standard errors. A false alarm only costs more trials. */
const SUSPICIOUS_Z = 1.5;
/** The sequential test is taken to look about five times, so each look gets a fifth of the rule's risk. */
const RISK_PER_LOOK = 0.2;

type BadEndings = Extract<GateReason, { kind: "bad-endings" }>;

/** Another tool's trial does not say how it ended. */
export function endedBadly(trial: Pick<Observation, "ending" | "exitCode">): boolean {
  return trial.ending !== undefined && !endedNormally(trial);
}

/** The change in the share of trials that end normally. */
function contrastOfEndings(samples: Sampled["samples"], size: number): Contrast | undefined {
  const grade = (trial: Observation): Observation => ({ ...trial, outcome: endedBadly(trial) ? "failed" : "passed" });
  const graded = samples.map(({ base, head, pairs }) => ({
    base: base.map(grade),
    head: head.map(grade),
    pairs: pairs.map((pair) => mapPair(pair, grade)),
  }));
  return contrastOf(graded, size);
}

function suspicion({ samples }: Sampled, { tolerance }: Risks): Contrast | undefined {
  if (!samples.some((sample) => trialsOf(sample, "head").some(endedBadly))) return undefined;
  const seen = contrastOfEndings(samples, tolerance);
  return seen && -seen.change > Math.max(tolerance, SUSPICIOUS_Z * Math.sqrt(seen.variance)) ? seen : undefined;
}

function isBeyondChance({ change, variance }: Contrast, risk: number, { tolerance }: Risks): boolean {
  return -change > Math.max(tolerance / 2, criticalValue(risk) * Math.sqrt(variance));
}

function reasonOf({ base, head }: Contrast, certain: boolean): BadEndings {
  return { kind: "bad-endings", base: 1 - base, head: 1 - head, certain };
}

/** The fixed test. It gives nothing unless head's endings look worse by the tolerance. */
export function badEndingsOf(data: Sampled, risks: Risks): BadEndings | undefined {
  const seen = suspicion(data, risks);
  return seen && reasonOf(seen, isBeyondChance(seen, risks.endings, risks));
}

/** The sequential test. Any trials can raise a suspicion. It is `open` until live trials side by side settle it. */
export function checkEndings(data: Sampled, risks: Risks): BadEndings | "open" | undefined {
  const seen = suspicion(data, risks);
  if (!seen) return undefined;
  const live = contrastOfEndings(data.records.map(interleavedOnly), -seen.change);
  if (live && isBeyondChance(live, RISK_PER_LOOK * risks.endings, risks)) return reasonOf(seen, true);
  const isCleared = live?.tasks === data.records.length && (rulesOutDrop(live, -seen.change) || isClosed(live, risks));
  return isCleared ? undefined : "open";
}
