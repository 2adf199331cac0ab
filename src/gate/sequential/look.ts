/** One look of the sequential test: what the finished rounds establish, and which round to run if that is not enough. */
import type { Evidence, GateState } from "../../domain/evidence.ts";
import { type Contrast, passRateOf } from "../../stats/contrast.ts";
import { sumOf } from "../../stats/numbers.ts";
import { type TaskRecord, viewOf } from "../../stats/samples.ts";
import { scoredRecords } from "../../stats/scores.ts";
import { followUps } from "../follow-ups.ts";
import { hasGivenUpReplay } from "../replay.ts";
import { risksOf } from "../risks.ts";
import { collapseOfBase, driftOfBase } from "../rules/baseline.ts";
import { breakageOf } from "../rules/broken.ts";
import { checkEndings } from "../rules/endings.ts";
import { lastFault, withErrorsAsFailures } from "../rules/errors.ts";
import { type Established, errorRuling, type GateStep, rulingOf } from "../ruling.ts";
import type { TaskAllocation } from "./allocation.ts";
import { informationOf, SEQUENTIAL_Z } from "./boundaries.ts";
import { couldOutweigh, type Deferral, deferralOf, hasRun, isRefuted, overWholeSuite } from "./deferral.ts";
import type { CoveredLook } from "./facts.ts";
import { figuresOf, type Look, lookAt } from "./facts.ts";
import { checkLimits } from "./limits.ts";
import { liveRechecks } from "./live-rechecks.ts";
import { firstLookTrials, narrowRate } from "./narrowing.ts";
import {
  hasCollapsed,
  LEAST_COLLAPSE,
  mayGain,
  pairsToShowCollapse,
  reliesOnStored,
  weightiestCheck,
} from "./pass-rate.ts";
import { cover, livePairs, pairsOf, requestsOf, spotChecks, tellingPairs } from "./rounds.ts";

/** The smallest batch of tasks or pairs. It is about the fewest on which a collapse can be shown. */
const LEAST_BATCH = 16;
/** Each batch adds this many times the tasks that are covered, so even a large suite takes only a few rounds. */
const BATCH_GROWTH = 5;
/** A drop of this size on part of the suite hints at a collapse. A false alarm costs only one small batch of pairs. */
const ALARM = { tolerances: 2, z: 1.5 };
/** With more suspect tasks than both of these, naming each broken one would cost more than the verdict itself. */
const WIDESPREAD = { tasks: 3, share: 0.25 };

/** The change of state after which only fresh base trials count. */
const ON_FRESH_BASE = { confirming: true, storedAside: true };

export function sequentialStep(evidence: Evidence, records: readonly TaskRecord[], before: GateState): GateStep {
  const { rules } = evidence;
  const risks = risksOf(rules, records);
  // Stored trials are set aside if they are stale, or if latency is limited: times compare only side by side.
  const isStale = driftOfBase(records, risks) || driftOfBase(scoredRecords(records) ?? [], risks);
  const aside = before.storedAside || rules.maxLatencyIncrease !== undefined || isStale;
  const state = aside ? { ...before, ...ON_FRESH_BASE } : before;
  const deferral = deferralOf(evidence, records, state);
  if (!deferral) return firstStep(evidence, records, state);

  const step = isRefuted(deferral) ? undefined : stepWhileDeferring(deferral, state);
  if (!step) return firstStep(evidence, records, { ...state, undeferred: true });
  step.state.seen &&= overWholeSuite(step.state.seen, deferral);
  return step;
}

/** Nothing where the deferred tasks must run after all, since a gain on them could outweigh what would block. */
function stepWhileDeferring(deferral: Deferral, state: GateState): GateStep | undefined {
  const step = firstStep(deferral.evidence, deferral.records, state);
  if ("requests" in step) return step.state.confirming ? undefined : step;
  if (step.ruling.verdict === "pass") return step;
  if (step.state.firstLook !== undefined) return undefined;

  // A collapse blocks without them. Unless it is too large to outweigh, the sampled ones must have failed first.
  const unrun = deferral.sampled.filter((record) => !hasRun(record));
  if (unrun.length === 0 || !couldOutweigh(deferral, -(step.state.seen?.change ?? 0))) return step;
  const look = lookAt(deferral.evidence, deferral.records, step.state);
  return runRound(look, cover({ ...look, records: unrun }, viewOf(state)));
}

function firstStep(evidence: Evidence, records: readonly TaskRecord[], state: GateState): GateStep {
  const hasReplayJustFailed = evidence.replay && !state.uncoupled && hasGivenUpReplay(evidence.trials, state);
  return hasReplayJustFailed ? stepWithoutReplay(evidence, records, state) : stepFrom(evidence, records, state);
}

/** Gives up replay, and goes on from the live trials alone. */
function stepWithoutReplay(evidence: Evidence, records: readonly TaskRecord[], state: GateState): GateStep {
  const live = records.map((record) => ({ ...record, pairs: [] }));
  return stepFrom(evidence, live, { ...state, uncoupled: true, firstLook: undefined, firstScoreLook: undefined });
}

function stepFrom(evidence: Evidence, records: readonly TaskRecord[], before: GateState): GateStep {
  // The look notes what it saw in a copy of the state, which the next requests will carry.
  const state = { ...before };
  const look = lookAt(evidence, records, state);
  const { contrast, risks } = look;
  state.seen = contrast && tracePointOf(contrast, evidence);
  // A pair whose base half is stored confirms nothing until base has replayed that recording too.
  if (state.confirming && records.some(({ pairs }) => pairs.some((pair) => !pair.fresh))) {
    const requests = followUps(evidence.trials, look.nextRound, state);
    if (requests.length > 0) return { state, requests };
  }
  const figures = figuresOf(look);
  if (contrast?.tasks !== records.length) return stepOnPartOfSuite(look, figures);
  state.firstLook ??= informationOf(contrast, risks.tolerance);
  if (figures[1]?.contrast) state.firstScoreLook ??= informationOf(figures[1].contrast, risks.tolerance);
  return stepOnWholeSuite(look, figures as CoveredLook[]);
}

function tracePointOf(contrast: Contrast, { trials }: Evidence): GateState["seen"] {
  const { change, interval } = passRateOf(contrast, 0, SEQUENTIAL_Z);
  return { trials: trials.filter(({ request, result }) => request && result).length, change, interval };
}

/** Nothing passes until every task has run, so only a collapse can end the test here. The first rule that fits wins. */
function stepOnPartOfSuite(look: Look, figures: Look[]): GateStep {
  const { evidence, state, risks } = look;
  const covered = look.contrast?.tasks ?? 0;
  const isAlarming = ({ contrast }: Look): boolean | undefined =>
    contrast &&
    -contrast.change >
      Math.max(LEAST_COLLAPSE, ALARM.tolerances * risks.tolerance, ALARM.z * Math.sqrt(contrast.variance));
  const collapsed = figures.find(
    ({ records }) => hasCollapsed(records, risks) && hasCollapsed(withErrorsAsFailures(records) ?? records, risks),
  );

  // Deferred tasks taken up: nothing blocks until head has run them.
  if (state.undeferred && !look.records.every(hasRun)) return runRound(look, cover(look, viewOf(state)));
  // Collapse: it blocks at once, if it also holds with errors counted as failures.
  if (collapsed) {
    const ruling = rulingOf({ rate: "fell", ofScore: collapsed.ofScore }, evidence.rules);
    return confirmFallLive(look, collapsed, {}) ?? { state, ruling };
  }
  // Gaps: stored trials were set aside since the suite was covered. One round fills it again.
  if (state.firstLook !== undefined) return runRound(look, cover(look, viewOf(state)));
  // Alarm: pairs on cheap tasks can show a collapse for less than the rest of the suite would cost.
  if (figures.some(isAlarming))
    return runRound(look, tellingPairs(look, Math.max(LEAST_BATCH, Math.ceil(covered / BATCH_GROWTH))));
  // Next batch: the suite is covered in growing batches, so that a collapse is not paid for in full.
  const batch = cover(look, viewOf(state), Math.max(LEAST_BATCH, BATCH_GROWTH * covered));
  const isLast = covered > 0 && covered + batch.length === look.records.length;
  // Last batch: stored trials say where further trials are cheap, so those run beside it and save a round.
  const isGuided = isLast && look.records.every(({ stored }) => stored.length > 0) && !state.storedAside;
  return runRound(look, isGuided ? firstLookTrials(look) : batch);
}

/** Applies every rule, and then says what follows from their results. */
function stepOnWholeSuite(look: Look, figures: CoveredLook[]): GateStep {
  const { evidence, records, state, risks } = look;
  const { figure, check: rateCheck } = weightiestCheck(figures);
  const { contrast, ofScore } = figure;
  const { broken, rechecks } = breakageOf(records, risks);
  const limits = checkLimits(look);
  const endings = checkEndings(look, risks);

  const rate = rateCheck === "fell" || rateCheck === "held" || rateCheck === "gained" ? rateCheck : undefined;
  const overLimits = typeof endings === "object" ? [endings, ...limits.over] : limits.over;
  const established = { rate, ofScore, broken, overLimits };
  const ruling = rulingOf(established, evidence.rules);
  const wouldBlock = ruling.verdict === "regression";
  const gaining = figures.find((each) => mayGain(each.contrast, risks));
  const isGainPossible = gaining !== undefined || (rateCheck === "needs-fresh-base" && contrast.change > 0);
  const pairsLacking = pairsToShowCollapse(contrast, risks) - sumOf(records, (record) => pairsOf(record, "any"));
  const isWidespread = rechecks.length > Math.max(WIDESPREAD.tasks, WIDESPREAD.share * records.length);
  const dueRechecks = isWidespread && (!rate || rate === "fell") ? [] : rechecks;

  // The rechecks that are due join every round, and come before any conclusion.
  const run = (trials: TaskAllocation[]): GateStep => runRound(look, [...dueRechecks, ...trials], established);
  const conclude = (): GateStep => (dueRechecks.length > 0 ? run([]) : { state, ruling });

  // The first rule that fits wins. Those that can block come first, since a block makes later trials needless.

  // Fall: it blocks, once live trials have confirmed whatever part replay had in it.
  if (rate === "fell") return confirmFallLive(look, figure, { broken, overLimits }) ?? conclude();
  // Critical task broken: no gain can outweigh that.
  if (broken.some((task) => evidence.rules.critical.includes(task))) return conclude();
  // Task nearly proved broken: its rechecks have reached base, and may settle the verdict by themselves.
  if (dueRechecks.some(({ base }) => base > 1)) return run([]);
  // Likely collapse: a few pairs show it for less than the test on the whole suite.
  if (pairsLacking > 0) return run(tellingPairs(look, pairsLacking));
  // Block: a task is broken or a limit exceeded, and no gain is in sight that could change the verdict.
  if (wouldBlock && !isGainPossible) return conclude();
  // Rate unconfirmed: stored trials show a fall or a gain, and they may be stale.
  if (rateCheck === "needs-fresh-base") return stepFrom(evidence, records, { ...state, ...ON_FRESH_BASE });
  // Block or gain: a gain would outweigh a broken task, and turn an exceeded limit into a tradeoff.
  if (wouldBlock) return run(narrowRate(gaining ?? figure));
  // Limit exceeded under replay: replay is never the only ground for a block, so measure the total again.
  if (limits.needs === "no-replay") return stepWithoutReplay(evidence, records, state);
  // One-sided errors: the verdict depends on whether they were failures, which the trials cannot tell.
  if (rateCheck === "one-sided-errors" && lastFault(evidence.trials))
    return { state, ruling: errorRuling({ kind: "one-sided-errors" }) };
  // Endings suspect: only live trials side by side show whether head crashes more often than base.
  if (endings === "open") return run(livePairs(look, morePairs(look, "live")));
  // Limit exceeded against stored trials: base runs afresh for the total. Stored ones still count for the rate.
  if (limits.needs === "fresh-base") return stepFrom(evidence, records, { ...state, confirming: true });
  // Fall not seen in pairs: it may come from the sides having run at different times.
  if (rateCheck === "needs-pairs") return run(tellingPairs(look, morePairs(look, "any")));
  // Limit undecided: it goes before the pass rate only if it looks exceeded, since the rate's trials narrow it too.
  if (limits.open && (limits.open.looksOver || rate)) return run(limits.open.nextTrials());
  // Rate undecided: this is the usual round. A pass will need the checks of stored trials, so they run beside it.
  const level = figures.at(-1) as CoveredLook;
  const checks = spotChecks(level);
  if (!rate) return run([...narrowRate(figure), ...checks]);

  // All results are in. What remains is to check that base's trials are fit to support them.

  // Stored trials unchecked: if they are too low, they hide a drop of the same size.
  if (checks.length > 0) return run(checks);
  // Sound base: the ruling stands.
  const collapse = collapseOfBase(ruling, level.contrast, look, risks);
  if (!collapse) return conclude();
  // Base collapsed in stored trials: the cause may be gone, so run base again, live.
  if (reliesOnStored(records, state)) return stepWithoutReplay(evidence, records, { ...state, ...ON_FRESH_BASE });
  // Base collapsed: any head would be as good, so a pass would mean nothing.
  return { state, ruling: errorRuling(collapse) };
}

/** What must still be done before a fall in the pass rate may block. Nothing, if live trials show it. */
function confirmFallLive(look: Look, figure: Look, established: Established): GateStep | undefined {
  const { evidence, records, state, risks } = look;
  const rechecks = liveRechecks(figure.records, risks);
  if (rechecks === "refuted")
    return stepWithoutReplay(evidence, records, { ...state, ...ON_FRESH_BASE, refuted: true });
  return rechecks.length > 0 ? runRound(look, rechecks, established) : undefined;
}

/** Half as many pairs again as there are. */
function morePairs(look: Look, kind: "live" | "any"): number {
  const pairs = sumOf(look.records, (record) => pairsOf(record, kind));
  return Math.max(LEAST_BATCH, Math.ceil(pairs / 2));
}

function runRound(look: Look, allocations: TaskAllocation[], established?: Established): GateStep {
  return { state: look.state, requests: requestsOf(look, allocations), established };
}
