/** A default branch that takes ten PRs in turn, compared with the commit that it started from. */
import type { Evidence } from "../src/domain/evidence.ts";
import type { Finding } from "../src/domain/verdict.ts";
import { decide } from "../src/gate/decide.ts";
import { confirmsDecline, looksDeclined } from "../src/gate/decline.ts";
import { simulate } from "../src/gate/simulate/simulate.ts";
import { chain, lowered, mixed, setUp, storedFrom, suiteOf } from "./gate-scenarios.ts";

const PULLS = 10;
const SUITE = suiteOf(80, mixed, 1, 3);

function findingOf(evidence: Evidence): Finding {
  const decision = decide(evidence);
  if (decision.kind !== "done") throw new Error("The assessment has not finished.");
  return decision.finding;
}

function raisesAlarm(points: number, seed: number): boolean {
  const pulls = chain(SUITE, (rates) => lowered(rates, points), seed);
  const merged: Finding[] = [];
  let anchor: { finding: Finding; trials: Evidence["trials"] } | undefined;
  for (let count = 0; count < PULLS; count++) {
    const pull = pulls.next().value;
    if (pull.ruling.verdict !== "pass") continue;
    const finding = findingOf(pull);
    merged.push(finding);
    anchor ??= { finding, trials: pull.trials };
    if (!looksDeclined(anchor.finding, merged)) continue;
    const { start, answer } = setUp({ base: SUITE, head: pull.base }, 1e6 + 100 * seed + count);
    const stored = [...storedFrom(anchor.trials, "base", "base"), ...storedFrom(pull.trials, "head", "head")];
    const { trials } = simulate({ ...start, trials: stored.map((trial, id) => ({ ...trial, id })) }, answer);
    anchor = { finding: findingOf({ ...start, trials }), trials };
    if (confirmsDecline(anchor.finding)) return true;
  }
  return false;
}

/** The share of branches that raise the alarm when each PR loses `points`. A PR that is blocked is not merged. */
export function alarmRate(points: number, branches: number): number {
  return Array.from({ length: branches }, (_, seed) => raisesAlarm(points, seed)).filter(Boolean).length / branches;
}
