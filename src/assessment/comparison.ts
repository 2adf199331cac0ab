/** One target's test: ask the gate, run what it asks for, and ask again until it concludes. */
import type { Decision, TrialRequest } from "../domain/evidence.ts";
import { SIDES, type Side } from "../domain/trial.ts";
import type { BadEnding, Finding, Outlook, Reason, Tally } from "../domain/verdict.ts";
import { decide } from "../gate/decide.ts";
import { endedBadly } from "../gate/rules/endings.ts";
import type { Launcher } from "../jobs/spending.ts";
import { closeComparison } from "../store/comparisons.ts";
import { readDetail } from "../store/details.ts";
import { retireTrials } from "../store/trials.ts";
import type { Run } from "../trials/context.ts";
import { type Dossier, type Entry, keyOf, openDossier, type Pairing } from "../trials/records.ts";
import { type Flight, openFlight } from "../trials/runner.ts";
import { alwaysExitsBadly, failureToStart, startOf } from "../trials/start-check.ts";
import { isOfOtherVersion, versionsOf } from "../trials/stored.ts";
import { settled } from "./findings.ts";

/** Where a test stands. It is kept current while the test runs. */
export interface Standing {
  entries: Entry[];
  /** Every model that its trials may reach. */
  models: string[];
  outlook?: Outlook;
  /** The trials that an external runner ran. */
  relayed?: Tally["trials"];
}

interface Test {
  run: Run;
  launcher: Launcher;
  pairing: Pairing;
  standing: Standing;
  dossier: Dossier;
  flight: Flight;
}

export function compareSides(run: Run, launcher: Launcher, pairing: Pairing, standing: Standing): Promise<Finding> {
  return run.bench.exclusive(
    keyOf(pairing),
    async () => {
      for (let first = true; ; first = false) {
        const dossier = await openDossier(run, pairing);
        standing.entries = dossier.entries;
        const flight = openFlight(launcher, dossier, run.signal);
        // A provider that answers with several versions at once gets one fresh start, not an endless row of them.
        const finding = await conclude({ run, launcher, pairing, standing, dossier, flight }, first).finally(
          flight.recall,
        );
        // Errors say nothing of the agent, so they are not held against the next attempt.
        if (!finding || finding.verdict === "error") await closeComparison(run.bench.store.db, dossier.comparison.id);
        if (finding && hasNoBase(finding)) await retireTrials(run.bench.store.db, dossier.comparison.id);
        if (finding) return finding;
      }
    },
    run.signal,
  );
}

/** Whatever brought base down is likely to have marked both sides' trials, and may be gone tomorrow. */
function hasNoBase({ verdict, reasons: [first] }: Finding): boolean {
  return verdict === "error" && ["base-collapsed", "nothing-passes", "agent-did-not-start"].includes(first?.kind ?? "");
}

/** The finding, or nothing if the test must start again because the model has changed under its stored trials. */
async function conclude(test: Test, mayRestart: boolean): Promise<Finding | undefined> {
  const { dossier, flight, standing, launcher } = test;
  const unproven = new Set(SIDES);
  for (;;) {
    for (const side of unproven) if (startIn(test, side, false) === "started") unproven.delete(side);
    const stalled = unproven.size > 0 && (await stalledFinding(test, false));
    if (stalled) return stalled;

    const decision = await ask(test);
    if (decision.kind === "done") {
      const { finding } = decision;
      const cap = finding.verdict === "inconclusive" && launcher.capReached();
      if (cap) return { ...finding, reasons: [cap, ...finding.reasons.map(sparingBudget)] };
      return (finding.verdict !== "inconclusive" && (await stalledFinding(test, true))) || explained(test, finding);
    }
    standing.outlook = decision.outlook ?? standing.outlook;
    const requests = [...decision.requests, ...controlOfStart(test)];
    if (requests.length > 0) await dossier.add(requests);
    for (const entry of launchable(test, unproven)) flight.send(entry);
    const landed = await flight.landed();
    if (mayRestart && landed.some((entry) => retiresStored(test, entry))) return undefined;
  }
}

/** The gate takes an operator's cap for the end of `budget.usd`, which raising would not help. */
function sparingBudget(reason: Reason): Reason {
  return reason.kind === "too-little-evidence" && reason.ranOut === "usd" ? { ...reason, ranOut: undefined } : reason;
}

async function ask({ pairing, dossier, launcher }: Test): Promise<Decision> {
  const { rules, repeats, replay: coupling } = pairing;
  const left = await launcher.left();
  const tasks = pairing.tasks.map(({ name, spec }) => ({ name, category: spec.category }));
  const trials = dossier.entries.map(({ trial }) => trial);
  const decision = decide({
    tasks,
    trials,
    rules,
    left,
    repeats,
    replay: coupling,
    seed: dossier.comparison.createdAt,
  });
  if (decision.kind === "run" && decision.requests.length === 0 && trials.every(({ result }) => result))
    throw new Error("The gate is waiting for trials, and none is pending");
  return decision;
}

/** Each side that calls a model goes one trial at a time, until both have shown that they start. */
function launchable({ dossier, pairing, flight }: Test, unproven: Set<Side>): Entry[] {
  const pending = dossier.entries.filter(({ trial }) => !trial.result);
  const firstOf = (side: Side): Entry[] => pending.filter(({ trial }) => trial.side === side).slice(0, 1);
  const paying = SIDES.filter((side) => pairing.contenders[side].model);
  const untried = (side: Side): boolean =>
    !dossier.entries.some(({ trial }) => trial.side === side && trial.request && trial.result);
  const probes = paying.filter((side) => unproven.has(side) || untried(side)).flatMap(firstOf);
  return probes.length > 0 ? probes.filter((entry) => !flight.out.has(entry)) : pending;
}

function startIn({ dossier, pairing }: Test, side: Side, concluded: boolean): ReturnType<typeof startOf> {
  return startOf(dossier.entries, side, pairing.contenders[side].model, concluded);
}

/** Base's trials of this comparison that ran live from their first call. */
function liveOfBase({ dossier }: Test): Entry[] {
  return dossier.entries.filter(({ trial: { request } }) => request?.side === "base" && !request.replay);
}

/** Stored trials do not show that base would start now, so it is given the trial in which head did not. */
function controlOfStart(test: Test): TrialRequest[] {
  if (liveOfBase(test).length > 0 || startIn(test, "head", false) !== "failed") return [];
  const last = test.dossier.entries.findLast(({ trial }) => trial.request)?.trial.request;
  return last ? [{ side: "base", task: last.task, round: last.round, course: last.course }] : [];
}

/** Base's failure to start leaves nothing to compare with. Head's is a regression, once base is seen to start. */
async function stalledFinding(test: Test, concluded: boolean): Promise<Finding | undefined> {
  const { run, dossier, pairing } = test;
  const live = liveOfBase(test);
  const base = startOf(live.length > 0 ? live : dossier.entries, "base", pairing.contenders.base.model, concluded);
  const isHeads = base === "started" && live.length > 0 && startIn(test, "head", concluded) === "failed";
  const side = base === "failed" ? "base" : isHeads && "head";
  if (!side) return undefined;
  const reason = await failureToStart(run.bench.store, dossier.entries, side, pairing.contenders[side].model);
  return settled(side === "base" ? "error" : "regression", [reason], pairing.rules);
}

/** Adds the output that shows a reason. Where nothing passes, base's usually shows a mistake in `agent.run`. */
async function explained(test: Test, finding: Finding): Promise<Finding> {
  const { run, dossier, pairing } = test;
  const reasons = await Promise.all(
    finding.reasons.map(
      async (reason): Promise<Reason> =>
        reason.kind === "bad-endings" ? { ...reason, example: await badEndingIn(test) } : reason,
    ),
  );
  const barren = reasons.some(({ kind }) => kind === "nothing-passes");
  if (barren && !pairing.contenders.base.model && alwaysExitsBadly(dossier.entries, "base"))
    reasons.unshift(await failureToStart(run.bench.store, dossier.entries, "base"));
  return { ...finding, reasons };
}

async function badEndingIn({ run, dossier }: Test): Promise<BadEnding | undefined> {
  const entry = dossier.entries.findLast(
    ({ trial: { side, result } }) => side === "head" && result && result.outcome !== "error" && endedBadly(result),
  );
  if (!entry) return undefined;
  const { task, result } = entry.trial;
  const detail = await readDetail(run.bench.store, entry.record.finished?.detail);
  return { task, ending: result?.ending, exitCode: result?.exitCode, output: detail?.agentOutput ?? "" };
}

function retiresStored({ dossier }: Test, landed: Entry): boolean {
  const versions = versionsOf(landed.record);
  return dossier.entries.some(({ trial, record }) => !trial.request && isOfOtherVersion(record, versions));
}
