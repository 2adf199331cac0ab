/** Shows that each side's agent starts and reaches the gateway, before a budget is spent on it. */
import type { Side, TrialResult } from "../domain/trial.ts";
import type { Reason } from "../domain/verdict.ts";
import { readDetail } from "../store/details.ts";
import type { Store } from "../store/store.ts";
import type { Entry } from "./records.ts";

/** One trial shows that an agent starts. It takes this many to show that it does not. */
const TRIES = 3;

/** A silence this long is not waited out again for base, whose failure to start blames no change. */
const LONG_SILENCE_S = 60;

/** What the shell exits with when it cannot run a command. */
const NOT_RUN = [126, 127];

export type Start = "started" | "unknown" | "failed";

function showsStart({ outcome, measures, exitCode }: TrialResult, side: Side, model?: string): boolean {
  if (!model) return outcome === "passed" || !NOT_RUN.includes(exitCode ?? 0);
  return Boolean(measures.modelCalls) || (side === "head" && outcome === "passed");
}

function graded(entries: Entry[], side: Side): (Entry & { result: TrialResult })[] {
  return entries.flatMap((entry) => {
    const { result } = entry.trial;
    return entry.trial.side === side && result && result.outcome !== "error" ? [{ ...entry, result }] : [];
  });
}

/** `concluded` says that no more trials will come. */
export function startOf(entries: Entry[], side: Side, model: string | undefined, concluded: boolean): Start {
  const trials = graded(entries, side);
  if (trials.some(({ result }) => showsStart(result, side, model))) return "started";
  const live = trials.filter(({ trial }) => trial.request);
  const hung = side === "base" && live.some(({ result }) => (result.measures.durationS ?? 0) >= LONG_SILENCE_S);
  // Trials with no model cost nothing, so there the whole suite gets its chance.
  const tried = concluded ? trials.length > 0 : model !== undefined && (hung || live.length >= TRIES);
  return tried ? "failed" : "unknown";
}

/** With no model to call, an agent that fails in every trial may never have run. */
export function alwaysExitsBadly(entries: Entry[], side: Side): boolean {
  return graded(entries, side).every(({ result }) => result.exitCode);
}

export async function failureToStart(store: Store, entries: Entry[], side: Side, model?: string): Promise<Reason> {
  const last = graded(entries, side).at(-1);
  const detail = await readDetail(store, last?.record.finished?.detail);
  return {
    kind: "agent-did-not-start",
    side,
    model,
    output: detail?.agentOutput ?? "",
    exitCode: last?.result.exitCode,
  };
}
