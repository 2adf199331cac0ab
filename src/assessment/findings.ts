import type { GateRules } from "../domain/policy/gate-rules.ts";
import type { Spend } from "../domain/trial.ts";
import {
  type Finding,
  type Reason,
  type Tally,
  VERDICT_KINDS,
  type Verdict,
  type VerdictKind,
} from "../domain/verdict.ts";
import type { Standing } from "./comparison.ts";

/** A finding that needed no statistics. */
export function settled(
  verdict: VerdictKind,
  reasons: Reason[],
  { falseBlockRate }: Pick<GateRules, "falseBlockRate">,
): Finding {
  const none = { tasks: [], categories: [], scorecard: [], trace: [], errors: { base: 0, head: 0 } };
  return { verdict, reasons, ...none, method: { design: "sequential", falseBlockRate } };
}

export function verdictOf(findings: Verdict["targets"], tally: Tally): Verdict {
  const rank = ({ verdict }: Finding): number => VERDICT_KINDS.indexOf(verdict);
  const targets = findings.toSorted((a, b) => rank(a) - rank(b));
  return { verdict: targets[0]?.verdict ?? "error", ...tally, targets };
}

/** `spent` is all that the assessment was charged, its judge's spend included. */
export function tallyOf(assessment: string, standings: Standing[], spent: Spend): Tally {
  const trials = { run: 0, stored: 0, errors: 0 };
  const judgeSpend = { tokens: 0, usd: 0 };
  const saved = { tokens: 0, usd: 0 };
  for (const { relayed } of standings)
    for (const count of ["run", "stored", "errors"] as const) trials[count] += relayed?.[count] ?? 0;
  for (const { record, trial } of standings.flatMap(({ entries }) => entries)) {
    if (!trial.result) continue;
    const { outcome, judgePaid, replayed, measures, paid } = trial.result;
    if (record.assessment !== assessment) {
      if (outcome !== "error") trials.stored += 1;
      continue;
    }
    trials.run += 1;
    if (outcome === "error") trials.errors += 1;
    judgeSpend.tokens += judgePaid?.tokens ?? 0;
    judgeSpend.usd += judgePaid?.usd ?? 0;
    if (replayed?.calls) {
      saved.tokens += Math.max(0, (measures.tokens ?? 0) - paid.tokens);
      saved.usd += Math.max(0, (measures.costUsd ?? 0) - paid.usd);
    }
  }
  return {
    trials,
    spend: { tokens: spent.tokens - judgeSpend.tokens, usd: Math.max(0, spent.usd - judgeSpend.usd) },
    ...(judgeSpend.tokens > 0 && { judgeSpend }),
    ...(saved.tokens > 0 && { saved }),
  };
}
