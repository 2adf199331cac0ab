/** Estimates what is still to be paid before a verdict. */
import type { Evidence, Trial, TrialRequest } from "../domain/evidence.ts";
import type { Measures } from "../domain/trial.ts";
import type { CostEstimate } from "../domain/verdict.ts";
import { meanOf, sumOf } from "../stats/numbers.ts";
import type { TaskRecord } from "../stats/samples.ts";
import { expectedInformation, rateStrata, trialsToAdd } from "./sequential/allocation.ts";
import { informationOf } from "./sequential/boundaries.ts";
import { allTrials, meansOf } from "./sequential/effort.ts";
import type { Look } from "./sequential/facts.ts";

/** About the information at which a harmless PR passes, on average. It shapes only the estimate, never a verdict. */
const USUAL_INFORMATION = 4.4;
/** A test that is still open once it has covered the suite is expected to need at least half as much again. */
const LEAST_GROWTH = 1.5;

/** The slowest task is waited for about this many times, since a verdict takes several rounds. Set by simulation. */
const WAITS = 1.4;

/** So many trials of one task. `paid` is how many of them are paid for in full, which replay makes fewer. */
interface PlannedCount {
  task: string;
  trials: number;
  paid: number;
}

/** `look` is at the tasks that are not deferred. */
export function remainingCost(look: Look): CostEstimate {
  const { records, samples, state, risks, replay } = look;
  const { repeats, seed } = look.evidence;
  if (repeats !== undefined) {
    const lacking = (count: number): number => Math.max(0, repeats - count);
    const counts = samples.map(({ base, head }) => lacking(base.length) + lacking(head.length));
    return priced(
      look.evidence,
      records,
      counts.map((trials, index) => ({ task: records[index]?.name ?? "", trials, paid: trials })),
    );
  }

  const { contrast } = look;
  const strata = rateStrata(look);
  const expected = expectedInformation(look, strata);
  const seen = contrast?.tasks === records.length ? informationOf(contrast, risks.tolerance) : expected;
  // The first few trials often agree by chance, which would promise too early an end.
  const information = seen < 1 ? Math.min(seen, expected) : seen;
  const share = Math.min(state.firstLook === undefined ? 1 : 1 / LEAST_GROWTH, information / USUAL_INFORMATION);
  const counts = trialsToAdd(strata, share, seed);
  const planned = strata.map(({ task, kind }, index) => {
    const count = counts[index] ?? 0;
    if (kind !== "pairs") return { task, trials: count, paid: count };
    // A pair needs a recording, which base makes live unless one is stored. Both sides pay for what goes live.
    const recordings = Math.max(0, count - replay.recordingsOf(task));
    return { task, trials: count + recordings, paid: recordings + replay.liveShare * (2 * count - recordings) };
  });
  return priced(look.evidence, records, planned);
}

/** What one round will take, if none of it is replayed. */
export function costOfRound(
  evidence: Evidence,
  records: readonly TaskRecord[],
  requests: TrialRequest[],
): CostEstimate {
  const fresh = requests.filter(({ adopts }) => adopts === undefined);
  return priced(
    evidence,
    records,
    fresh.map(({ task, replay }) => ({ task, trials: 1, paid: replay ? 0 : 1 })),
  );
}

/** A task that has not run is taken to be like the average one that has. What no task has measured is left out. */
function priced(
  { trials, slots, assumed }: Evidence,
  records: readonly TaskRecord[],
  planned: PlannedCount[],
): CostEstimate {
  const indexes = new Map(records.map(({ name }, index) => [name, index]));
  const perTrial = (measure: keyof Measures): ((count: PlannedCount) => number) => {
    const means = meansOf(records, measure, allTrials);
    const known = means.filter((mean) => mean >= 0);
    const usual = known.length > 0 ? meanOf(known, Number) : (assumed?.[measure] ?? 0);
    return ({ task }) => {
      const mean = means[indexes.get(task) ?? -1] ?? Number.NaN;
      return mean >= 0 ? mean : usual;
    };
  };
  const [tokensOf, usdOf, secondsOf] = [perTrial("tokens"), perTrial("costUsd"), perTrial("durationS")];
  const tokens = sumOf(planned, (count) => count.paid * tokensOf(count));
  const usd = sumOf(planned, (count) => count.paid * usdOf(count)) || tokens * chargedPerToken(trials);
  // The time is near that of the shared work or of the slowest trial, whichever is longer, and a little over both.
  const slowest = planned.reduce((most, count) => (count.trials > 0 ? Math.max(most, secondsOf(count)) : most), 0);
  const seconds = slots
    ? Math.hypot(sumOf(planned, (count) => count.trials * secondsOf(count)) / slots, WAITS * slowest)
    : 0;
  return {
    trials: sumOf(planned, (count) => count.trials),
    ...(tokens > 0 && { tokens: Math.round(tokens) }),
    ...(usd > 0 && { usd }),
    ...(seconds > 0 && { minutes: seconds / 60 }),
  };
}

/** For a model with no known price, which is charged at an assumed one. */
function chargedPerToken(trials: readonly Trial[]): number {
  const paid = trials.findLast(({ result }) => result?.paid.tokens)?.result?.paid;
  return paid ? paid.usd / paid.tokens : 0;
}

/** Adds what has been spent. Minutes are left out, since the gate does not know how many have passed. */
export function withSpent(more: CostEstimate, trials: readonly Trial[]): CostEstimate {
  const spent = trials.filter(({ request, result }) => request && result);
  return {
    trials: more.trials + spent.length,
    ...(more.tokens !== undefined && { tokens: more.tokens + sumOf(spent, ({ result }) => result?.paid.tokens ?? 0) }),
    ...(more.usd !== undefined && { usd: more.usd + sumOf(spent, ({ result }) => result?.paid.usd ?? 0) }),
  };
}

/** For targets that share the slots, so that their minutes add up too. A figure that none of them has stays absent. */
export function addEstimates(estimates: readonly CostEstimate[]): CostEstimate {
  const figures = (["tokens", "usd", "minutes"] as const).map((key) => [
    key,
    sumOf(estimates, (each) => each[key] ?? 0),
  ]);
  return { trials: sumOf(estimates, ({ trials }) => trials), ...Object.fromEntries(figures.filter(([, sum]) => sum)) };
}
