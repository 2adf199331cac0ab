/**
 * Where the sequential test stops. It is Wald's, between no change and a drop of the tolerance, with its
 * boundaries lowered for looking only after each round, and closed at a fixed amount of information.
 */
import type { Contrast } from "../../stats/contrast.ts";
import { criticalValue, tailAbove } from "../../stats/distributions.ts";
import { bisect } from "../../stats/numbers.ts";
import { MISS_RATE, type Risks } from "../risks.ts";

/** The half-width, in standard errors, of a 95% interval. It is wider than 1.96 because the test stops early. */
export const SEQUENTIAL_Z = 2.33;
/** The least information that a round adds. Smaller steps would stop sooner, but take more rounds. */
const STEP = 0.45;
/** A round adds this much more for each unit of evidence that is lacking. Chance seldom supplies it any sooner. */
const STEP_PER_LACKING = 0.5;
/** A round adds at least an eighth, so a long test ends, and at most triples it, so a large change is seen early. */
const GROWTH = { least: 1.125, most: 3 };
/** The information of a round that ends near a boundary, on average. Set by simulation. */
const LAST_STEP = 0.55;
/** How far a test that looks after each round ends up past its boundary, on average (Siegmund's correction). */
const OVERSHOOT = 0.583 * Math.sqrt(LAST_STEP);
/** A little over Wald's boundary with no overshoot, since a few failures understate their own variance. */
const STEADY_BOUNDARY = 0.25 - Math.log(MISS_RATE);
/** It applies in full once this share of the variance is assumed for the drop, and not seen. Set by simulation. */
const STEADY_SHARE = 0.45;
/** The boundaries meet at this multiple of the information that one look would need. Set by simulation. */
const CLOSING = 3;

/** The tolerance squared over the variance of the change, with the variance midway between the two hypotheses. */
export function informationOf({ variance, varianceIfDropped }: Contrast, tolerance: number): number {
  return (2 * tolerance ** 2) / (variance + varianceIfDropped);
}

/** The information to reach in the next round, where the evidence is `lacking` short of the nearer boundary. */
export function nextInformation(information: number, lacking: number): number {
  const step = STEP + STEP_PER_LACKING * Math.max(0, lacking);
  return Math.min(GROWTH.most * information, Math.max(information + step, GROWTH.least * information));
}

/** The log likelihood of no change over that of a drop of `size`. */
export function evidenceAgainstDrop(contrast: Contrast, size: number): number {
  return informationOf(contrast, size) * (contrast.change / size + 0.5);
}

/** The opposite ratio. It uses the variance of no change, since that is the case in which a block is wrong. */
export function evidenceForDrop({ change, variance }: Contrast, size: number): number {
  return (size * (-change - size / 2)) / variance;
}

/** Wald's plain boundary, for the tests that follow up a suspicion. */
export function rulesOutDrop(contrast: Contrast, size: number): boolean {
  return evidenceAgainstDrop(contrast, size) >= -Math.log(MISS_RATE);
}

/** Whether there is so much information that the test must decide now. */
export function isClosed(contrast: Contrast, risks: Risks): boolean {
  const oneLook = (criticalValue(risks.rate) + criticalValue(MISS_RATE)) ** 2;
  return informationOf(contrast, risks.tolerance) >= CLOSING * oneLook;
}

/** No look comes before the whole suite has run, so the chance of a miss that earlier ones would use is spent now. */
function normalBoundary(firstLook: number): number {
  const spread = Math.sqrt(firstLook);
  const missed = (boundary: number): number =>
    tailAbove((boundary + firstLook / 2) / spread) +
    Math.exp(-boundary - OVERSHOOT) * tailAbove((firstLook / 2 - boundary) / spread);
  return bisect(0, 2, (boundary) => missed(boundary) <= MISS_RATE);
}

/** Where trials hardly ever disagree, evidence climbs steadily and does not overshoot, so the boundary is higher. */
export function passBoundary({ variance, varianceIfDropped }: Contrast, firstLook: number): number {
  const assumed = (varianceIfDropped - variance) / (varianceIfDropped + variance);
  const steadiness = Math.min(1, assumed / STEADY_SHARE) ** 2;
  return steadiness * STEADY_BOUNDARY + (1 - steadiness) * normalBoundary(firstLook);
}

export function blockBoundary(risks: Risks): number {
  return Math.log((1 - MISS_RATE) / risks.rate) - OVERSHOOT;
}
