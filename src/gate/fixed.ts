/** The test for a number of trials that was fixed beforehand: `compare --repeats` and `judge`. It looks once. */
import type { TrialRequest } from "../domain/evidence.ts";
import type { GateRules } from "../domain/policy/gate-rules.ts";
import { SIDES } from "../domain/trial.ts";
import type { GateReason } from "../domain/verdict.ts";
import { type Contrast, contrastOf, standardError } from "../stats/contrast.ts";
import { criticalValue, Z_95 } from "../stats/distributions.ts";
import { sumOf } from "../stats/numbers.ts";
import { isCompared, passesOf, type Sample, type Sampled, type TaskRecord, viewOf } from "../stats/samples.ts";
import { isScoredSuite, sampleByScore } from "../stats/scores.ts";
import { MISS_RATE, type Risks, risksOf } from "./risks.ts";
import { collapseOfBase, passesNothing } from "./rules/baseline.ts";
import { breakageOf } from "./rules/broken.ts";
import { badEndingsOf } from "./rules/endings.ts";
import { withErrorsAsFailures } from "./rules/errors.ts";
import { exceededLimits, unmeasuredLimits } from "./rules/limits.ts";
import { type Established, errorRuling, type GateStep, hasGain, type Ruling, rulingOf } from "./ruling.ts";

/** The pass rate, or the mean score. */
interface Figure {
  contrast: Contrast;
  samples: readonly Sample[];
  ofScore: boolean;
}

/** A fall in either figure blocks, and a pass needs both to be decided. */
const WEIGHTIEST_FIRST = ["fell", undefined, "gained", "held"];

/** Stored base trials stand in for fresh ones until they would block. Then base runs its repeats afresh. */
export function fixedStep(records: TaskRecord[], rules: GateRules, repeats: number, confirming: boolean): GateStep {
  const state = { confirming, storedAside: confirming };
  const view = viewOf(state);
  const requests: TrialRequest[] = [];
  for (let round = 0; round < repeats; round++)
    for (const record of records) {
      const { base, head, pairs } = view(record);
      const have = { base: base.length, head: head.length + pairs.length };
      for (const side of SIDES.filter((side) => have[side] <= round))
        requests.push({ side, task: record.name, round: confirming ? repeats + round : round, course: state });
    }
  if (requests.length > 0) return { state, requests };

  const ruling = fixedRuling({ records, samples: records.map(view) }, withErrorsAsFailures(records)?.map(view), rules);
  if (confirming || records.every(({ stored }) => stored.length === 0)) return { state, ruling };
  // The rule for a broken task reads only fresh base trials, so it is asked what it would say if all were fresh.
  const asFresh = records.map((record) => ({ ...record, stored: [], fresh: [...record.stored, ...record.fresh] }));
  const blocks = ruling.verdict !== "pass" && ruling.verdict !== "inconclusive";
  const needsFresh = blocks || breakageOf(asFresh, risksOf(rules, records)).broken.length > 0;
  return needsFresh ? fixedStep(records, rules, repeats, true) : { state, ruling };
}

/** `recounted` has each error as a failure. A verdict must hold both ways, so that errors help neither side. */
export function fixedRuling(data: Sampled, recounted: readonly Sample[] | undefined, rules: GateRules): Ruling {
  const { tolerance } = risksOf(rules, data.records);
  const isScored = isScoredSuite(data.records);
  const figuresOf = (samples: readonly Sample[]): Figure[] =>
    [samples, ...(isScored ? [samples.map(sampleByScore)] : [])].flatMap((each, index) => {
      const contrast = contrastOf(each, tolerance);
      return contrast ? { contrast, samples: each, ofScore: index > 0 } : [];
    });
  const figures = figuresOf(data.samples);
  if (passesNothing(figures.at(-1)?.contrast)) return errorRuling({ kind: "nothing-passes" });
  const ruling = applyRules(data, figures, rules);
  if (!recounted || ruling.verdict === "inconclusive") return ruling;

  // A verdict that went against the side which the errors helped needs no second count.
  const recounts = figuresOf(recounted);
  const shifted = figures.map((figure, index) => {
    const { change } = recounts[index]?.contrast ?? figure.contrast;
    const errorsHelpHead = change < figure.contrast.change;
    return errorsHelpHead === (ruling.verdict === "regression")
      ? figure
      : { ...figure, contrast: { ...figure.contrast, change } };
  });
  if (shifted.every((figure, index) => figure === figures[index])) return ruling;
  const again = applyRules(data, shifted, rules);
  if (again.verdict === ruling.verdict && (hasGain(again) || !hasGain(ruling))) return ruling;
  const verdict = again.verdict === "inconclusive" ? "inconclusive" : "error";
  return { verdict, reasons: [{ kind: "one-sided-errors" }] };
}

function applyRules(data: Sampled, figures: Figure[], rules: GateRules): Ruling {
  const { records, samples } = data;
  const risks = risksOf(rules, records);
  const results = figures.map((figure) => ({ ...figure, rate: rateOf(figure, risks) }));
  const [leading] = results.sort((a, b) => WEIGHTIEST_FIRST.indexOf(a.rate) - WEIGHTIEST_FIRST.indexOf(b.rate));
  const { rate, ofScore } = leading ?? {};
  const endings = badEndingsOf(data, risks);
  const limits = [...(endings ? [endings] : []), ...exceededLimits(data, rules)];
  const overLimits = limits.filter((reason) => reason.kind === "over-limit" || (reason === endings && endings.certain));
  const { broken, rechecks } = breakageOf(records, risks);
  const missing = records.filter((_, index) => !isCompared(samples[index] as Sample)).map(({ name }) => name);
  const unproven = [...missing, ...rechecks.map(({ task }) => task)].filter((task) => rules.critical.includes(task));

  // A doubt prevents a pass, and the first one is given as the reason. A note decides nothing.
  const doubts = limits.filter((reason) => !overLimits.includes(reason));
  const notes = unmeasuredLimits(data, rules);
  if (unproven.length > 0) doubts.unshift({ kind: "critical-in-doubt", tasks: unproven });
  if (missing.length > 0) (rate ? notes : doubts).push({ kind: "results-missing", tasks: missing });
  else if (!rate) {
    const more = leading && { trials: trialsLacking(leading, risks) };
    doubts.unshift({ kind: "too-little-evidence", ranOut: "repeats", more });
  }
  const ruling = rulingOf({ rate, ofScore, broken, overLimits }, rules, doubts[0]);
  const level = figures.at(-1)?.contrast;
  const collapse = level && collapseOfBase(ruling, level, data, risks);
  if (collapse) return errorRuling(collapse);
  const isUnsaid = (doubt: GateReason): boolean =>
    !ruling.reasons.includes(doubt) && doubt.kind !== "too-little-evidence";
  return { ...ruling, reasons: [...ruling.reasons, ...doubts.filter(isUnsaid), ...notes] };
}

function rateOf({ contrast, samples }: Figure, risks: Risks): Established["rate"] {
  const { change, variance, varianceIfDropped, trialWeight, tasks } = contrast;
  const continuity = trialWeight / 2;
  const chance = criticalValue(risks.rate + risks.collapse) * Math.sqrt(variance) + continuity;
  // A verdict must agree with the interval that is shown beside it.
  const noise = Math.max(chance, Z_95 * standardError(contrast));
  if (-change > Math.max(noise, risks.tolerance / 2)) return "fell";
  // A task that lacks one side's result is taken at its worst, so missing evidence cannot help a pass.
  const unseen = sumOf(samples, (sample) => (isCompared(sample) ? 0 : worstChange(sample)));
  const least = (change * tasks + unseen) / samples.length;
  if (least > Math.max(noise, risks.tolerance / 2)) return "gained";
  const error = Math.sqrt(varianceIfDropped);
  const clearsTolerance = least + risks.tolerance - continuity >= criticalValue(MISS_RATE) * error;
  // A lucky draw from a few trials is no ground for a pass, unless the whole interval clears the tolerance.
  const enough = error <= risks.tolerance || least - noise > -risks.tolerance;
  return clearsTolerance && enough ? "held" : undefined;
}

function worstChange({ base, head }: Sample): number {
  return (head.length > 0 ? passesOf(head) / head.length : 0) - (base.length > 0 ? passesOf(base) / base.length : 1);
}

/** The further a change lies from the tolerance, the less precision it takes to decide. At least one more repeat. */
function trialsLacking({ contrast, samples }: Figure, risks: Risks): number {
  const size = Math.max(risks.tolerance, -contrast.change, contrast.change + risks.tolerance);
  const wanted = (size / (criticalValue(risks.rate) + criticalValue(MISS_RATE))) ** 2;
  const trials = sumOf(samples, ({ base, head }) => base.length + head.length);
  return Math.max(2 * samples.length, Math.ceil(trials * (contrast.varianceIfDropped / wanted - 1)));
}
