/** Ends an assessment early when what is left of its budget would be spent for nothing, and says how much would do. */
import type { Evidence, GateState, TrialRequest } from "../domain/evidence.ts";
import type { Budget } from "../domain/policy/gate-rules.ts";
import type { GateReason, Verdict } from "../domain/verdict.ts";
import type { TaskRecord } from "../stats/samples.ts";
import { addEstimates, costOfRound, remainingCost } from "./estimate.ts";
import { lookAtUndeferred } from "./sequential/deferral.ts";

/** A round counts only once it has finished. Its price is an estimate, so it may be this far over what is left. */
const ROUND_MARGIN = 1.5;
/** Nine estimates in ten are within a factor of two, so a budget of a third of one will almost never do. */
const VERDICT_MARGIN = 3;
/** For the same reason, twice an estimate is usually enough. */
const GRANT_MARGIN = 2;

/**
 * The reason to stop before the round `requests`, if there is one. The first round always runs, since it gives the
 * prices. So do the rounds that look into a collapse, which needs far fewer trials than a pass.
 */
export function shortfallOf(
  evidence: Evidence,
  records: readonly TaskRecord[],
  state: GateState,
  requests: TrialRequest[],
): GateReason | undefined {
  const { left, spendsAll } = evidence;
  if (!left || spendsAll || requests[0]?.round === 0) return undefined;
  const round = costOfRound(evidence, records, requests);
  const more = remainingCost(lookAtUndeferred(evidence, records, state));
  const looksWorse = (state.seen?.interval.high ?? 0) < 0 || requests.some(({ purpose }) => purpose === "recheck");
  const ranOut = (["usd", "trials"] as const).find((unit) => {
    if ((round[unit] ?? 0) > (unit === "usd" ? ROUND_MARGIN : 1) * left[unit]) return true;
    return !looksWorse && (more[unit] ?? 0) > VERDICT_MARGIN * left[unit];
  });
  return ranOut && { kind: "too-little-evidence", ranOut, early: true };
}

/** What `/benchgate more` adds to the budget of an inconclusive assessment. It is never less than the policy's. */
export function grantFor({ targets }: Verdict, least: Budget): Budget {
  const reasons = targets.flatMap(({ reasons }) => reasons);
  const needed = addEstimates(
    reasons.flatMap((reason) => (reason.kind === "too-little-evidence" && reason.more) || []),
  );
  const grant = (unit: keyof Budget): number => Math.max(least[unit], Math.ceil(GRANT_MARGIN * (needed[unit] ?? 0)));
  return { usd: grant("usd"), trials: grant("trials"), minutes: grant("minutes") };
}
