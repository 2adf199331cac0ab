/** The rule for one task that base reliably passes and head reliably fails. */
import type { Side } from "../../domain/trial.ts";
import { sumOf } from "../../stats/numbers.ts";
import { passesOf, signOf, type TaskRecord } from "../../stats/samples.ts";

const RELIABLE = 0.95;
const LEAST_BASE_RATE = 0.75;
const MOST_HEAD_RATE = 0.1;
/** A task that is still undecided after this many trials a side is neither reliable nor broken. */
const MOST_TRIALS = 40;

interface Score {
  passes: number;
  trials: number;
}

export interface Breakage {
  broken: string[];
  /** The further trials that each open suspect needs. */
  rechecks: (Record<Side, number> & { task: string })[];
}

/** `risk` is the chance of naming any task when nothing changed. */
export function breakageOf(records: readonly TaskRecord[], risk: number): Breakage {
  const bar = Math.log(records.length / risk);
  const breakage: Breakage = { broken: [], rechecks: [] };
  for (const record of records) {
    const head = scoreOf(record.head, record.rechecks.head);
    if (head.passes > MOST_HEAD_RATE * head.trials) continue;
    const base = scoreOf(record.fresh, record.rechecks.base);
    if (!isSuspect(record, base, head)) continue;
    const missing = bar - evidenceOfBreak(base, head);
    if (missing <= 0) breakage.broken.push(record.name);
    else if (Math.max(base.trials, head.trials) < MOST_TRIALS || base.trials === 0)
      breakage.rechecks.push({ task: record.name, ...nextRechecks(record, base, head, missing) });
  }
  return breakage;
}

function scoreOf(trials: TaskRecord["head"], rechecks: TaskRecord["head"]): Score {
  return { passes: passesOf(trials) + passesOf(rechecks), trials: trials.length + rechecks.length };
}

function isSuspect({ stored, pairs }: TaskRecord, base: Score, head: Score): boolean {
  // Head failing where its recording failed too says nothing against head.
  const failedAlone = head.trials > 0 || pairs.some((pair) => signOf(pair) < 0);
  const coupledPasses = sumOf(pairs, (pair) => Number(pair.head.outcome === "passed"));
  if (!failedAlone || coupledPasses > MOST_HEAD_RATE * pairs.length) return false;
  const freshDisagrees = base.trials - base.passes >= 2 && base.passes < LEAST_BASE_RATE * base.trials;
  const trials = stored.length + base.trials;
  return !freshDisagrees && trials > 0 && passesOf(stored) + base.passes >= LEAST_BASE_RATE * trials;
}

/**
 * The log likelihood of "broken" over that of the one rate which fits both sides best. If the sides are alike, the
 * chance that it ever reaches ln(1 / a) is at most a, however the trials were chosen.
 */
function evidenceOfBreak(base: Score, head: Score): number {
  const both = { passes: base.passes + head.passes, trials: base.trials + head.trials };
  const alike = logLikelihood(both, both.passes / both.trials);
  return logLikelihood(base, RELIABLE) + logLikelihood(head, 1 - RELIABLE) - alike;
}

function logLikelihood({ passes, trials }: Score, rate: number): number {
  const failures = trials - passes;
  return (passes && passes * Math.log(rate)) + (failures && failures * Math.log(1 - rate));
}

/** Most suspects are flaky and clear themselves with one pass, so head goes first and in small steps. */
function nextRechecks(record: TaskRecord, base: Score, head: Score, missing: number): Record<Side, number> {
  const known = record.stored.length + base.trials;
  if (head.trials < 3) return { base: known < head.trials ? 1 : 0, head: 1 };
  if (base.trials < 3) return { base: 2, head: 1 };
  const pairs = Math.ceil(missing / (2 * Math.log(2 * RELIABLE)));
  return { base: pairs + (base.trials < head.trials ? 1 : 0), head: pairs };
}
