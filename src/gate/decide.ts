/** The gate: trials so far in, the next trials or a finding out. */
import type { Decision, Evidence, GateState } from "../domain/evidence.ts";
import type { Side } from "../domain/trial.ts";
import type { Finding, GateReason, Outlook } from "../domain/verdict.ts";
import { contrastOf, passRateOf } from "../stats/contrast.ts";
import { recordsOf, type TaskRecord, viewOf } from "../stats/samples.ts";
import { findingOf, intervalErrors } from "./finding.ts";
import { nextMove, withoutQuarantined } from "./move.ts";
import { stillToPay, withSpent } from "./outlook.ts";
import { risksOf } from "./risks.ts";
import { endingsOf } from "./rules/endings.ts";
import { countError, lastFault } from "./rules/errors.ts";
import { limitsUnmeasured } from "./rules/limits.ts";
import type { Ruling } from "./ruling.ts";
import { staleness } from "./sequential/check-rate.ts";
import { neverDiffered } from "./sequential/replay-choice.ts";
import { trustOf } from "./trust.ts";

export function decide(given: Evidence): Decision {
  const evidence = withoutQuarantined(given);
  const move = nextMove(evidence);
  const records = move.records ?? recordsOf(evidence.tasks, evidence.trials, trustOf(evidence, move.course));
  if ("ruling" in move) return { kind: "done", finding: explain(evidence, records, move.course, move.ruling) };
  return { kind: "run", requests: move.requests, outlook: outlookOf(evidence, records, move.course) };
}

function designOf({ repeats }: Evidence): Finding["method"]["design"] {
  return repeats === undefined ? "sequential" : "fixed";
}

function outlookOf(evidence: Evidence, records: readonly TaskRecord[], course: GateState): Outlook {
  const { rules, left } = evidence;
  const contrast = contrastOf(records.map(viewOf(course)), rules.tolerance / 100);
  const more = stillToPay(evidence, records, course);
  return {
    ...(contrast && { passRate: passRateOf(contrast, rules.tolerance, intervalErrors(designOf(evidence))) }),
    trace: traceOf(evidence, course),
    estimate: withSpent(more, evidence),
    withinBudget: !left || (more.trials <= left.trials && (more.usd ?? 0) <= left.usd),
  };
}

function traceOf({ trials }: Evidence, course: GateState): Finding["trace"] {
  const points = new Map<number, Finding["trace"][number]>();
  for (const { request } of trials)
    if (request?.course?.seen) points.set(request.course.seen.trials, request.course.seen);
  if (course.seen) points.set(course.seen.trials, course.seen);
  return [...points.values()];
}

function explain(evidence: Evidence, records: readonly TaskRecord[], course: GateState, ruling: Ruling): Finding {
  const { tasks, trials, rules } = evidence;
  const errors = new Map<string, Record<Side, number>>();
  const differences = new Map<string, string>();
  for (const { side, task, request, result } of trials) {
    if (request && result?.outcome === "error") countError(errors, task, side);
    const difference = side === "head" && request && result?.replayed?.difference;
    if (difference && !differences.has(task)) differences.set(task, difference);
  }
  const reasons = ruling.reasons.map((reason): GateReason => {
    if (reason.kind === "one-sided-errors") return { ...reason, fault: lastFault(trials) };
    const lacksEstimate = reason.kind === "too-little-evidence" && !reason.more && tasks.length > 0;
    return lacksEstimate ? { ...reason, more: stillToPay(evidence, records, course) } : reason;
  });
  const has = (kind: GateReason["kind"]): boolean => reasons.some((reason) => reason.kind === kind);
  const samples = records.map(viewOf(course));
  // Crashes are the likely cause of whatever blocks, even where they would not block by themselves.
  const endings = ruling.verdict === "regression" && !has("bad-endings") && endingsOf(samples, risksOf(rules));
  if (endings) reasons.push(endings);
  if (designOf(evidence) === "sequential") reasons.push(...limitsUnmeasured(records, samples, rules));
  const stale = course.storedAside && !has("base-collapsed") && staleness(records, risksOf(rules));
  if (stale) reasons.push({ kind: "stale-baseline", ...stale });
  if (ruling.verdict === "pass" && neverDiffered(trials)) reasons.push({ kind: "change-not-exercised" });
  const [design, view, trace] = [designOf(evidence), viewOf(course), traceOf(evidence, course)];
  return findingOf({ ...ruling, reasons }, { design, rules, tasks, records, view, errors, differences, trace });
}
