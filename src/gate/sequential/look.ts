/** One look of the sequential gate: what the finished rounds establish, and which round to run if that is not enough. */
import type { Evidence, GateState } from "../../domain/evidence.ts";
import { type Contrast, contrastOf, passRateOf } from "../../stats/contrast.ts";
import { sumOf } from "../../stats/numbers.ts";
import { freshOnly, isCompared, type Sample, type TaskRecord, viewOf } from "../../stats/samples.ts";
import { followUps } from "../follow-ups.ts";
import { type Risks, risksOf } from "../risks.ts";
import {
  BATCH,
  coverOrders,
  livePairsOf,
  pairsOf,
  requestsOf,
  sideBySideOrders,
  withLiveBaseFirst,
} from "../rounds.ts";
import { onSoundBase } from "../rules/baseline.ts";
import { type Breakage, breakageOf } from "../rules/broken.ts";
import { lookAtEndings } from "../rules/endings.ts";
import { lastFault, withErrorsAsFailures } from "../rules/errors.ts";
import { costMeasure } from "../rules/limits.ts";
import { type Established, type GateStep, NOTHING_ESTABLISHED, ONE_SIDED_ERRORS, rulingOf } from "../ruling.ts";
import { hasReplayFailed } from "../trust.ts";
import { informationOf, nextInformation, SEQUENTIAL_ERRORS } from "./boundaries.ts";
import { despiteErrors } from "./check-errors.ts";
import { type LimitsLook, lookAtLimits } from "./check-limits.ts";
import { leansOnStored, lookAtRate, mayGain, staleness } from "./check-rate.ts";
import { recheckLive } from "./check-replay.ts";
import { hasCollapsed, pairsToShow } from "./collapse.ts";
import { type Field, ordersToCut, rateCells, type TaskAllocation } from "./placement.ts";
import { couplingOf } from "./replay-choice.ts";
import { spotChecks } from "./spot-checks.ts";

/** A drop of this many standard errors on part of the suite makes the next tasks run side by side. */
const ALARM = 1.5;

interface Look {
  evidence: Evidence;
  field: Field;
  risks: Risks;
  round: number;
  course: GateState;
  samples: Sample[];
}

export function fieldOf(evidence: Evidence, records: readonly TaskRecord[], course: GateState): Field {
  const { rules, seed } = evidence;
  return {
    records,
    coupling: couplingOf(evidence, course),
    measure: costMeasure(records),
    tolerance: rules.tolerance / 100,
    seed,
  };
}

export function sequentialStep(
  evidence: Evidence,
  records: readonly TaskRecord[],
  round: number,
  before: GateState,
): GateStep {
  const risks = risksOf(evidence.rules);
  // Times compare only between trials that ran side by side.
  const aside = before.storedAside || evidence.rules.maxLatencyIncrease !== undefined || staleness(records, risks);
  const course = aside ? { ...before, confirming: true, storedAside: true } : before;
  const look = { evidence, field: fieldOf(evidence, records, course), risks, round };
  const givesUpReplay = evidence.replay && !course.uncoupled && hasReplayFailed(evidence.trials);
  return givesUpReplay ? stepUncoupled(look, course) : stepFrom(look, course);
}

/** Goes on from the live trials alone. */
function stepUncoupled(look: Omit<Look, "course" | "samples">, before: GateState): GateStep {
  const course = { ...before, uncoupled: true, firstLook: undefined };
  const records = look.field.records.map((record) => ({ ...record, pairs: [] }));
  return stepFrom({ ...look, field: fieldOf(look.evidence, records, course) }, course);
}

/** What must still be done before a fall in the pass rate may block, if replay had a part in it. */
function bearingOut(look: Look, standing: Established): GateStep | undefined {
  const rechecks = recheckLive(look.field.records, look.risks);
  if (rechecks === "refuted")
    return stepUncoupled(look, { ...look.course, confirming: true, storedAside: true, refuted: true });
  return rechecks.length > 0 ? runRound(look, [], rechecks, standing) : undefined;
}

function stepFrom(given: Omit<Look, "course" | "samples">, before: GateState): GateStep {
  const { evidence, field, risks } = given;
  const { records } = field;
  const samples = records.map(viewOf(before));
  const contrast = contrastOf(samples, risks.tolerance);
  const course = { ...before, seen: contrast && seenOf(contrast, evidence) };
  const look = { ...given, course, samples };
  if (course.confirming && records.some(({ pairs }) => pairs.some((pair) => !pair.fresh))) {
    const requests = followUps(evidence.trials, look.round, course);
    if (requests.length > 0) return { course, requests, standing: NOTHING_ESTABLISHED };
  }
  const collapsed = hasCollapsed(records, records.map(freshOnly), risks);
  if (contrast?.tasks === records.length) {
    course.firstLook ??= informationOf(contrast, risks.tolerance);
    return weigh(look, contrast, collapsed);
  }
  const recount = collapsed ? withErrorsAsFailures(records) : undefined;
  if (!collapsed || (recount && !hasCollapsed(recount, recount.map(freshOnly), risks)))
    return runRound(look, opening(look, contrast), [], NOTHING_ESTABLISHED);
  const ruling = rulingOf({ ...NOTHING_ESTABLISHED, rate: "fell" }, evidence.rules);
  return bearingOut(look, NOTHING_ESTABLISHED) ?? { course, ruling };
}

function seenOf(contrast: Contrast, { trials, rules }: Evidence): GateState["seen"] {
  const { change, interval } = passRateOf(contrast, rules.tolerance, SEQUENTIAL_ERRORS);
  return { trials: trials.filter(({ request, result }) => request && result).length, change, interval };
}

/** The suite is covered in growing batches, so that a collapse is not paid for in full. */
function opening({ field, samples, course }: Look, contrast: Contrast | undefined): TaskAllocation[] {
  if (course.firstLook !== undefined) return coverOrders(field, samples);
  const alarmed = contrast && -contrast.change > Math.max(2 * field.tolerance, ALARM * Math.sqrt(contrast.variance));
  const covered = contrast?.tasks ?? 0;
  if (alarmed) return sideBySideOrders(field, Math.max(BATCH, Math.ceil(covered / 3)));
  return coverOrders(field, samples, Math.max(BATCH, 3 * covered));
}

/** While a total is being confirmed, it waits for a fresh base trial of every task. */
function limitsLook({ evidence, field, course, samples }: Look): LimitsLook {
  const { records } = field;
  if (!course.confirming) return lookAtLimits(field, samples, evidence.rules, leansOnStored(records, course));
  const fresh = records.map(freshOnly);
  if (fresh.every(isCompared)) return lookAtLimits(field, fresh, evidence.rules, false);
  return { over: [], confirm: false, open: { alarming: true, orders: () => coverOrders(field, fresh) } };
}

/** The first line that fits decides what the next round is for. */
function weigh(look: Look, contrast: Contrast, collapsed: boolean): GateStep {
  const { evidence, field, risks, course } = look;
  const { records } = field;
  const plain = collapsed ? "fell" : lookAtRate(contrast, records, course, risks);
  const seen = despiteErrors(plain, contrast, records, course, risks);
  const { broken, rechecks } = breakageOf(records, risks.broken);
  const limits = limitsLook(look);
  const endings = lookAtEndings(records, look.samples, risks);
  const rate = seen === "fell" || seen === "held" || seen === "gained" ? seen : "open";
  // A total that rests on replayed calls is measured again with none.
  const isReplayed = limits.over.length > 0 && records.some((record) => record.pairs.length > 0);
  const overLimits = [...(typeof endings === "object" ? [endings] : []), ...(isReplayed ? [] : limits.over)];
  const standing: Established = { rate, broken, overLimits };
  const unconfirmed = rate === "fell" && bearingOut(look, { ...standing, rate: "open" });
  if (unconfirmed) return unconfirmed;
  const ruling = rulingOf(standing, evidence.rules);
  const pairs = sumOf(records, pairsOf);
  const blocksUnlessGain = ruling.verdict === "regression";
  const gainInSight = mayGain(contrast, risks) || (seen === "confirm" && contrast.change > 0);

  // Where much of the suite fails, the rate is the story, and naming each task would cost more than the verdict.
  const widespread = rechecks.length > Math.max(3, records.length / 4);
  const due = widespread && (rate === "open" || rate === "fell") ? [] : rechecks;
  const run = (orders: TaskAllocation[]): GateStep => runRound(look, orders, due, standing);
  const conclude = (): GateStep => (due.length > 0 ? run([]) : { course, ruling });

  if (rate === "fell" || broken.some((task) => evidence.rules.critical.includes(task))) return conclude();
  if (due.some(({ base }) => base > 1)) return run([]);
  if (pairs < pairsToShow(contrast, risks)) return run(sideBySideOrders(field, pairsToShow(contrast, risks) - pairs));
  if (blocksUnlessGain && !gainInSight) return conclude();
  if (seen === "confirm") return stepFrom(look, { ...course, confirming: true, storedAside: true });
  if (blocksUnlessGain) return run(rateOrders(look, contrast));
  if (isReplayed) return stepUncoupled(look, course);
  if (seen === "one-sided" && lastFault(evidence.trials)) return { course, ruling: ONE_SIDED_ERRORS };
  if (endings === "open")
    return run(sideBySideOrders(field, Math.max(BATCH, Math.ceil(sumOf(records, livePairsOf) / 2)), true));
  if (limits.confirm) return stepFrom(look, { ...course, confirming: true });
  if (seen === "unseen") return run(sideBySideOrders(field, Math.max(BATCH, Math.ceil(pairs / 2))));
  if (limits.open && (limits.open.alarming || rate !== "open")) return run(limits.open.orders());
  if (rate === "open") return run(rateOrders(look, contrast));
  const spots = spotChecks(field, course, risks);
  if (spots.length > 0) return run(spots);
  const sound = onSoundBase(ruling, contrast, records, look.samples, risks);
  if (sound === ruling) return conclude();
  // What brought base down in its stored trials may be gone.
  if (leansOnStored(records, course)) return stepUncoupled(look, { ...course, confirming: true, storedAside: true });
  return { course, ruling: sound };
}

function rateOrders({ field, samples, course }: Look, contrast: Contrast): TaskAllocation[] {
  const information = informationOf(contrast, field.tolerance);
  const cells = rateCells(field, samples, course.storedAside);
  return ordersToCut(cells, information / nextInformation(information), field.seed);
}

function runRound(
  look: Look,
  orders: TaskAllocation[],
  rechecks: Breakage["rechecks"],
  standing: Established,
): GateStep {
  const { field, round, course } = look;
  const requests = requestsOf(field, orders, rechecks, round, course);
  return { course, requests: round === 0 ? withLiveBaseFirst(field, requests) : requests, standing };
}
