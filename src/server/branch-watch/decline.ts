/** What the assessments of merged pull requests, and those that followed them up, say of the default branch. */
import { type Decided, isDecided } from "../../domain/check.ts";
import type { Verdict } from "../../domain/verdict.ts";
import { confirmsDecline, looksDeclined } from "../../gate/decline.ts";
import type { WatchOutcome } from "../../report/check/branch-watch.ts";
import { readAssessment } from "../../store/assessments.ts";
import { type Anchor, mergesSince, type Watch } from "../../store/pulls/watches.ts";
import type { Db } from "../../store/schema.ts";

/** Bounds how many assessments are loaded. Only the first merges measure the anchor, and only the last the branch. */
const MERGES_AT_EACH_END = 20;

export interface BranchStatus {
  repository: string;
  anchor: Anchor;
  /** Whether the policy named the anchor. */
  named: boolean;
  /** The newest assessment of the branch against this anchor. */
  last?: Watch;
}

export function measuredTargets({ verdict }: Decided): Verdict["targets"] {
  return verdict.targets.filter(({ passRate }) => passRate);
}

/** Whether to pay for an assessment against the anchor. That needs a new merge. No decline is reported twice. */
export async function suspectsDecline(db: Db, branch: BranchStatus): Promise<boolean> {
  const { repository, anchor, named, last } = branch;
  async function decidedOf(ids: string[]): Promise<Decided[]> {
    const ends = ids.filter((_, index) => index < MERGES_AT_EACH_END || index >= ids.length - MERGES_AT_EACH_END);
    return (await Promise.all(ends.map((id) => readAssessment(db, id)))).filter(isDecided);
  }
  const fresh = await mergesSince(db, repository, (last ?? anchor).at);
  if (fresh.length === 0) return false;
  const [confirmation] = await decidedOf(last?.assessment ? [last.assessment] : []);
  if (confirmation && outcomeOf(confirmation.verdict) === "declined") return false;

  // An assessment of the branch itself replaces the evidence of the merges before it.
  const assessments =
    confirmation && measuredTargets(confirmation).length > 0
      ? [confirmation, ...(await decidedOf(fresh))]
      : await decidedOf(await mergesSince(db, repository, anchor.at));
  // A named anchor may be far older than the first assessment, and must then be measured.
  if (named && assessments[0]?.base !== anchor.sha) return true;
  const findings = assessments.flatMap(measuredTargets);
  return [...new Set(findings.map(({ name }) => name))].some((target) => {
    const own = findings.filter(({ name }) => name === target);
    return own[0] && looksDeclined(own[0], own);
  });
}

export function outcomeOf({ verdict, targets }: Verdict): WatchOutcome {
  if (targets.some(confirmsDecline)) return "declined";
  return verdict === "pass" ? "held" : "unsettled";
}

/** An automatic anchor moves down to a decline that was reported, up to a gain, and off a commit that does not run. */
export function movesAnchor(verdict: Verdict): boolean {
  const { targets } = verdict;
  const gained = targets.every(({ reasons }) => reasons.some(({ kind }) => kind === "gain"));
  const broken = targets.some(
    ({ verdict, reasons: [cause] }) => verdict === "error" && cause && "side" in cause && cause.side === "base",
  );
  return outcomeOf(verdict) === "declined" || gained || broken;
}
