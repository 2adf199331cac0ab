/** The test for a number of trials that was fixed beforehand: `compare --repeats` and `judge`. It looks once. */
import type { TrialRequest } from "../domain/evidence.ts";
import type { GateRules } from "../domain/policy/gate-rules.ts";
import { SIDES } from "../domain/trial.ts";
import type { GateReason } from "../domain/verdict.ts";
import { type Contrast, contrastOf, standardError } from "../stats/contrast.ts";
import { criticalValue } from "../stats/normal.ts";
import { sumOf } from "../stats/numbers.ts";
import { freshOnly, isCompared, passesOf, type Sample, type TaskRecord, withStored } from "../stats/samples.ts";
import { USUAL_ERRORS } from "../stats/scorecard.ts";
import { MISS_RATE, type Risks, risksOf } from "./risks.ts";
import { onSoundBase } from "./rules/baseline.ts";
import { breakageOf } from "./rules/broken.ts";
import { endingsOf } from "./rules/endings.ts";
import { withErrorsAsFailures } from "./rules/errors.ts";
import { costMeasure, limitsOf, limitsUnmeasured, overLimit, riseOf, samplesFor } from "./rules/limits.ts";
import {
  type Established,
  type GateStep,
  hasGain,
  NOTHING_ESTABLISHED,
  NOTHING_PASSES,
  ONE_SIDED_ERRORS,
  passesNothing,
  type Ruling,
  rulingOf,
} from "./ruling.ts";

/** `recounted` has each error as a failure. A verdict must hold both ways, so that errors help neither side. */
export function fixedRuling(
  records: readonly TaskRecord[],
  recounted: readonly TaskRecord[] | undefined,
  view: (record: TaskRecord) => Sample,
  rules: GateRules,
): Ruling {
  const risks = risksOf(rules);
  const samples = records.map(view);
  const contrast = contrastOf(samples, risks.tolerance);
  if (passesNothing(contrast)) return NOTHING_PASSES;
  const rule = (change?: number): Ruling =>
    onSoundBase(
      rulingOn(records, samples, contrast && { ...contrast, change: change ?? contrast.change }, rules),
      contrast,
      records,
      samples,
      risks,
    );
  const ruling = rule();
  const other = recounted && contrastOf(recounted.map(view), risks.tolerance);
  if (!contrast || !other || ruling.verdict === "inconclusive") return ruling;
  const helpHead = other.change < contrast.change;
  if (helpHead === (ruling.verdict === "regression")) return ruling;
  const again = rule(other.change);
  const { verdict } = again;
  if (verdict === ruling.verdict && (hasGain(again) || !hasGain(ruling))) return ruling;
  return { ...ONE_SIDED_ERRORS, ...(verdict === "inconclusive" && { verdict }) };
}

function rulingOn(
  records: readonly TaskRecord[],
  samples: readonly Sample[],
  contrast: Contrast | undefined,
  rules: GateRules,
): Ruling {
  const risks = risksOf(rules);
  const rate = contrast ? rateOf(contrast, samples, risks) : "open";
  const endings = endingsOf(samples, risks);
  const limits = [...(endings ? [endings] : []), ...limitReasons(records, samples, rules)];
  const overLimits = limits.filter((reason) => reason.kind === "over-limit" || (reason === endings && endings.certain));
  const { broken, rechecks } = breakageOf(records, risks.broken);
  const missing = records.filter((_, index) => !isCompared(samples[index] as Sample)).map(({ name }) => name);
  const unproven = [...missing, ...rechecks.map(({ task }) => task)].filter((task) => rules.critical.includes(task));

  const doubts = limits.filter((reason) => !overLimits.includes(reason));
  if (unproven.length > 0) doubts.unshift({ kind: "critical-in-doubt", tasks: unproven });
  const notes = limitsUnmeasured(records, samples, rules);
  if (missing.length > 0) (rate === "open" ? doubts : notes).push({ kind: "results-missing", tasks: missing });
  else if (rate === "open") {
    const more = contrast && { trials: trialsLacking(contrast, samples, risks) };
    doubts.unshift({ kind: "too-little-evidence", ranOut: "repeats", more });
  }
  const { verdict, reasons } = rulingOf({ rate, broken, overLimits }, rules, doubts[0]);
  const rest = doubts.filter((doubt) => !reasons.includes(doubt) && doubt.kind !== "too-little-evidence");
  return { verdict, reasons: [...reasons, ...rest, ...notes] };
}

/** A total that is over its limit blocks if that is beyond chance, and passes in no case. */
function limitReasons(records: readonly TaskRecord[], samples: readonly Sample[], rules: GateRules): GateReason[] {
  const limits = limitsOf(rules, costMeasure(records));
  const errors = criticalValue(risksOf(rules).limits / limits.length);
  return limits.flatMap((limit): GateReason[] => {
    const rise = riseOf(samplesFor(limit, records, samples), limit.measure);
    if (!rise || rise.total <= Math.log1p(limit.increase)) return [];
    const over = overLimit(limit, rise);
    return [rise.total > errors * Math.sqrt(rise.variance) ? over : { ...over, kind: "limit-in-doubt" }];
  });
}

function rateOf(contrast: Contrast, samples: readonly Sample[], risks: Risks): Established["rate"] {
  const { change, variance, varianceIfDropped, grain, tasks } = contrast;
  const chance = criticalValue(risks.rate + risks.collapse) * Math.sqrt(variance) + grain / 2;
  // A verdict must agree with the interval that is shown beside it.
  const noise = Math.max(chance, USUAL_ERRORS * standardError(contrast));
  if (-change > Math.max(noise, risks.tolerance / 2)) return "fell";
  // A task that lacks one side's result is taken at its worst, so missing evidence cannot help a pass.
  const unseen = sumOf(samples, (sample) => (isCompared(sample) ? 0 : worstChange(sample)));
  const least = (change * tasks + unseen) / samples.length;
  if (least > Math.max(noise, risks.tolerance / 2)) return "gained";
  const error = Math.sqrt(varianceIfDropped);
  const clearsTolerance = least + risks.tolerance - grain / 2 >= criticalValue(MISS_RATE) * error;
  // A lucky draw from a few trials is no ground for a pass, unless the whole interval clears the tolerance.
  const enough = error <= risks.tolerance || least - noise > -risks.tolerance;
  return clearsTolerance && enough ? "held" : "open";
}

function worstChange({ base, head }: Sample): number {
  return (head.length > 0 ? passesOf(head) / head.length : 0) - (base.length > 0 ? passesOf(base) / base.length : 1);
}

/** The further a change lies from the tolerance, the less precision it takes to decide. */
function trialsLacking(contrast: Contrast, samples: readonly Sample[], risks: Risks): number {
  const size = Math.max(risks.tolerance, -contrast.change, contrast.change + risks.tolerance);
  const wanted = (size / (criticalValue(risks.rate) + criticalValue(MISS_RATE))) ** 2;
  const trials = sumOf(samples, ({ base, head }) => base.length + head.length);
  return Math.max(2 * samples.length, Math.ceil(trials * (contrast.varianceIfDropped / wanted - 1)));
}

/** Stored base trials stand in for fresh ones until they would block. Then base runs its repeats afresh. */
export function fixedStep(
  records: readonly TaskRecord[],
  rules: GateRules,
  repeats: number,
  confirming: boolean,
): GateStep {
  const view = confirming ? freshOnly : withStored;
  const samples = records.map(view);
  const requests: TrialRequest[] = [];
  const course = { confirming, storedAside: confirming };
  for (let round = 0; round < repeats; round++)
    for (const [index, { name }] of records.entries())
      for (const side of SIDES) {
        const sample = samples[index];
        if (sample && sample[side].length + (side === "head" ? sample.pairs.length : 0) <= round)
          requests.push({ side, task: name, round: confirming ? repeats + round : round, course });
      }
  if (requests.length > 0) return { course, requests, standing: NOTHING_ESTABLISHED };
  const ruling = fixedRuling(records, withErrorsAsFailures(records), view, rules);
  if (confirming || records.every(({ stored }) => stored.length === 0)) return { course, ruling };
  // The rule for a broken task reads only fresh base trials, so it is asked what the stored ones would show.
  const trusted = records.map((record) => ({ ...record, stored: [], fresh: [...withStored(record).base] }));
  const blocks = ruling.verdict !== "pass" && ruling.verdict !== "inconclusive";
  const needsFresh = blocks || breakageOf(trusted, risksOf(rules).broken).broken.length > 0;
  return needsFresh ? fixedStep(records, rules, repeats, true) : { course, ruling };
}
