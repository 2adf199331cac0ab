/** No pass may rest on a base that has itself collapsed, since any head is as good as that. */
import type { GateReason } from "../../domain/verdict.ts";
import type { Contrast } from "../../stats/contrast.ts";
import { sumOf } from "../../stats/numbers.ts";
import { type Observation, passesOf, type Sample, type TaskRecord } from "../../stats/samples.ts";
import type { Risks } from "../risks.ts";
import { hasGain, passesNothing, type Ruling } from "../ruling.ts";
import { staleness } from "../sequential/check-rate.ts";

/** Under this pass rate, a head that passed nothing would be within the default tolerance. */
const LEAST_RATE = 0.05;
/** A run of WolfBench's that collapsed passed 16%, where the same agent's others passed 40% and 47%. */
const LEAST_SHARE_OF_STORED = 0.5;
/** A few tasks may outgrow the model. More than this share of them is a limit or a fault at the provider. */
const MOST_UNANSWERED = 1 / 3;
/** An agent that passes more often than this with its last call unanswered did not need that answer. */
const UNHARMED_RATE = 0.1;

export function onSoundBase(
  ruling: Ruling,
  contrast: Contrast | undefined,
  records: readonly TaskRecord[],
  samples: readonly Sample[],
  risks: Risks,
): Ruling {
  const reason = ruling.verdict === "pass" && contrast && collapseOfBase(ruling, contrast, records, samples, risks);
  return reason ? { verdict: "error", reasons: [reason] } : ruling;
}

/** A head that mends base is not held back by it. */
function collapseOfBase(
  ruling: Ruling,
  contrast: Contrast,
  records: readonly TaskRecord[],
  samples: readonly Sample[],
  risks: Risks,
): GateReason | undefined {
  if (passesNothing(contrast)) return { kind: "nothing-passes" };
  const { base, head } = contrast;
  const drift = staleness(records, risks);
  if (drift && drift.fresh < LEAST_SHARE_OF_STORED * drift.stored && head < drift.stored - risks.tolerance)
    return { kind: "base-collapsed", rate: drift.fresh, stored: drift.stored };
  if (hasGain(ruling)) return undefined;
  const unanswered = unansweredShare(samples);
  if (unanswered > MOST_UNANSWERED) return { kind: "base-collapsed", rate: base, unanswered };
  // With a wide tolerance, even the loss of all that a weak base passes would be within it.
  return head === 0 || base < Math.min(LEAST_RATE, risks.tolerance)
    ? { kind: "base-collapsed", rate: base }
    : undefined;
}

/** The share of base's trials that gave up for want of an answer. They cannot show what head would have done with one. */
function unansweredShare(samples: readonly Sample[]): number {
  // A trial that is ended at its limit is often in the middle of a call.
  const gaveUp = ({ unanswered, ending }: Observation): boolean => unanswered === true && ending === "exited";
  const tasks = samples.map(({ base, pairs }) => [...base, ...pairs.map((pair) => pair.base)]);
  const all = tasks.flatMap((trials) => trials.filter(gaveUp));
  if (passesOf(all) >= UNHARMED_RATE * all.length) return 0;
  return sumOf(tasks, (trials) => trials.filter(gaveUp).length / (trials.length || 1)) / tasks.length;
}
