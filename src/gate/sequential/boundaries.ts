/**
 * Where the sequential test stops. It is Wald's, between no change and a drop of the tolerance, with its
 * boundaries lowered for looking only after each round, and closed at a fixed amount of information.
 */

import type { Contrast } from "../../stats/contrast.ts";
import { criticalValue, tailAbove } from "../../stats/normal.ts";
import { bisect } from "../../stats/numbers.ts";
import { MISS_RATE, type Risks } from "../risks.ts";

/** The boundaries aim under the promised rate of misses, as a margin for the normal approximation. */
const AIMED_MISS_RATE = MISS_RATE - 0.015;
/** The half-width, in standard errors, of an interval that still covers 95% of the time where the gate stops. */
export const SEQUENTIAL_ERRORS = 2.33;
/** The least information that a round adds. */
const STEP = 0.6;
/** How far a test that looks after each round ends up past its boundary, on average (Siegmund's correction). */
const OVERSHOOT = 0.583 * Math.sqrt(STEP);

/** A little over Wald's boundary with no overshoot, since a few failures understate their own variance. */
const STEADY_BOUNDARY = 0.2 - Math.log(AIMED_MISS_RATE);
/** It applies in full once this share of the variance is assumed for the drop, and not seen. Set by simulation. */
const STEADY_SHARE = 0.45;
/** The boundaries meet at this multiple of the information that one look would need. */
const CLOSING = 3;

/** The tolerance squared over the variance of the change, with the variance midway between the two hypotheses. */
export function informationOf({ variance, varianceIfDropped }: Contrast, tolerance: number): number {
  return (2 * tolerance ** 2) / (variance + varianceIfDropped);
}

/** The information to reach in the next round. It at most triples, so that a large change is seen early. */
export function nextInformation(information: number): number {
  return Math.min(3 * information, Math.max(information + STEP, 1.25 * information));
}

/** The log likelihood of no change over that of a drop of the tolerance. */
export function leaningOf(contrast: Contrast, tolerance: number): number {
  return informationOf(contrast, tolerance) * (contrast.change / tolerance + 0.5);
}

/** The log likelihood of a change of `size` over that of none. */
export function evidenceOf({ change, variance }: Contrast, size: number): number {
  return (size * (change - size / 2)) / variance;
}

function closingInformation(risks: Risks): number {
  return CLOSING * (criticalValue(risks.rate) + criticalValue(AIMED_MISS_RATE)) ** 2;
}

export function isClosed(contrast: Contrast, risks: Risks): boolean {
  return informationOf(contrast, risks.tolerance) >= closingInformation(risks);
}

/** No look comes before the whole suite has run, so the chance of a miss that earlier ones would use is spent now. */
function normalBoundary(firstLook: number): number {
  const spread = Math.sqrt(firstLook);
  const missed = (boundary: number): number =>
    tailAbove((boundary + firstLook / 2) / spread) +
    Math.exp(-boundary - OVERSHOOT) * tailAbove((firstLook / 2 - boundary) / spread);
  return bisect(0, 2, (boundary) => missed(boundary) <= AIMED_MISS_RATE);
}

/** Where trials hardly ever disagree, evidence climbs steadily and does not overshoot, so the boundary is higher. */
export function passBoundary({ variance, varianceIfDropped }: Contrast, firstLook: number): number {
  const assumed = (varianceIfDropped - variance) / (varianceIfDropped + variance);
  const steadiness = Math.min(1, assumed / STEADY_SHARE) ** 2;
  return steadiness * STEADY_BOUNDARY + (1 - steadiness) * normalBoundary(firstLook);
}

export function blockBoundary(risks: Risks): number {
  return Math.log((1 - AIMED_MISS_RATE) / risks.rate) - OVERSHOOT;
}
