import type { GateRules } from "../domain/policy/gate-rules.ts";
import {
  type Finding,
  type Reason,
  type Tally,
  VERDICT_KINDS,
  type Verdict,
  type VerdictKind,
} from "../domain/verdict.ts";
import { toleranceOf } from "../gate/tolerance.ts";

/** A finding that needed no statistics. `tasks` is the size of the suite, where that is known. */
export function findingWithoutTrials(
  verdict: VerdictKind,
  reasons: Reason[],
  rules: Pick<GateRules, "falseBlockRate" | "tolerance">,
  tasks?: number,
): Finding {
  const none = { tasks: [], categories: [], scorecard: [], trace: [], errors: { base: 0, head: 0 } };
  const stated = tasks ? { tolerance: toleranceOf(rules, tasks) } : {};
  return {
    verdict,
    reasons,
    ...none,
    method: { design: "sequential", falseBlockRate: rules.falseBlockRate, ...stated },
  };
}

export function verdictOf(findings: Verdict["targets"], tally: Tally): Verdict {
  const rank = ({ verdict }: Finding): number => VERDICT_KINDS.indexOf(verdict);
  const targets = findings.toSorted((a, b) => rank(a) - rank(b));
  return { verdict: targets[0]?.verdict ?? "error", ...tally, targets };
}
