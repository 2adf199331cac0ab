import type { VerdictKind } from "../domain/verdict.ts";

export const EXIT = { pass: 0, regression: 1, badInput: 2, other: 3 } as const;

export function exitCodeOf(verdict: VerdictKind): number {
  return verdict === "pass" || verdict === "regression" ? EXIT[verdict] : EXIT.other;
}
