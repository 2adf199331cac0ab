/**
 * What the gate does next, without the figures that explain it.
 *
 * The rounds (round.ts) alone decide the verdict. While a round waits for its slowest trials, this file saves time in
 * two ways, and neither can change what the rounds decide:
 *
 * - It fills idle slots with the trials that the next round will probably ask for. A round takes them in the order of
 *   their launch, whatever their outcomes, so they are the very trials that it would have launched itself.
 * - It gives the verdict at once if that is the same however the trials in flight end.
 */
import type { Evidence, Trial, TrialRequest } from "../domain/evidence.ts";
import { costOfRound } from "./estimate.ts";
import { atExtreme, guessed } from "./guesses.ts";
import { stepOfRounds } from "./round.ts";
import type { GateStep, Ruling } from "./ruling.ts";

/** While more than this share of all the trials is in flight, a guess at how they end is too poor to spend money on. */
const MOST_IN_FLIGHT = 0.34;
/** While more than this share of the slots is busy, little time is being lost, and waiting gives a better guess. */
const MOST_BUSY = 0.25;
/** How many rounds ahead trials may run. Each costs one more look at every task. */
const MOST_ROUNDS_AHEAD = 4;
/** Trials that may never count get at most this share of what is left, so that those which do count are paid for. */
const SHARE_OF_BUDGET = 0.25;
/** A round of a larger suite keeps the slots full for nearly all of its time, and its looks are slow. */
const MOST_TASKS = 1000;

export function nextStep(given: Evidence): GateStep {
  const evidence = inRounds(given);
  const ahead = evidence === given ? [] : given.trials.filter(isAhead);
  const step = stepOfRounds(evidence);
  if ("ruling" in step) return step;
  if (step.requests.length > 0) return { ...step, requests: adopting(step.requests, ahead) };
  if (evidence.repeats !== undefined || evidence.tasks.length > MOST_TASKS || !isNearlyOver(evidence.trials))
    return step;

  const likely = stepOfRounds({ ...evidence, trials: guessed(evidence, evidence.trials) });
  const ruling = "ruling" in likely && certainRuling(evidence, likely.ruling);
  if (ruling) return { state: step.state, ruling };
  const isIdle = given.trials.filter(({ result }) => !result).length <= MOST_BUSY * (evidence.slots ?? 0);
  const requests = isIdle ? requestsAhead(evidence, likely, ahead) : [];
  return isAffordable(evidence, likely, requests) ? { ...step, requests } : step;
}

function isAffordable(evidence: Evidence, { records = [] }: GateStep, requests: TrialRequest[]): boolean {
  if (!evidence.left || requests.length === 0) return true;
  const { trials, usd = 0 } = costOfRound(evidence, records, requests);
  return trials <= SHARE_OF_BUDGET * evidence.left.trials && usd <= SHARE_OF_BUDGET * evidence.left.usd;
}

const isAhead = ({ request }: Trial): boolean => request?.purpose === "ahead";

/** The evidence without the trials that no round has adopted, and with the others in the order of their rounds. */
export function inRounds(evidence: Evidence): Evidence {
  const { trials } = evidence;
  if (!trials.some((trial) => isAhead(trial) || trial.request?.adopts !== undefined)) return evidence;
  const roundOf = ({ request }: Trial): number => request?.round ?? -1;
  return { ...evidence, trials: trials.filter((trial) => !isAhead(trial)).sort((a, b) => roundOf(a) - roundOf(b)) };
}

/** A replay, a recording or a retry belongs to one particular trial, so none of them runs ahead. */
function isPlain({ replay, purpose, follows }: TrialRequest): boolean {
  return !replay && purpose !== "recording" && follows === undefined;
}

/** Gives each request the earliest trial of its side and task that ran ahead, if one is left. */
function adopting(requests: TrialRequest[], ahead: readonly Trial[]): TrialRequest[] {
  const left = [...ahead];
  return requests.map((request) => {
    const index = isPlain(request)
      ? left.findIndex(({ side, task }) => side === request.side && task === request.task)
      : -1;
    return index < 0 ? request : { adopts: left.splice(index, 1)[0]?.id, ...request };
  });
}

function isNearlyOver(trials: readonly Trial[]): boolean {
  const latest = trials.filter(({ request }) => request);
  const inFlight = latest.filter(({ result }) => !result);
  return (
    inFlight.length <= MOST_IN_FLIGHT * latest.length && inFlight.every(({ request }) => request && isPlain(request))
  );
}

/** The ruling, if it holds even when every trial in flight goes against it. */
function certainRuling(evidence: Evidence, likely: Ruling): Ruling | undefined {
  const rulingIf = (winner: "base" | "head"): Ruling | undefined => {
    const step = stepOfRounds({ ...evidence, trials: atExtreme(evidence, winner) });
    return "ruling" in step && step.ruling.verdict === likely.verdict ? step.ruling : undefined;
  };
  if (likely.verdict === "pass") {
    // Head doing far better would have to be confirmed, and fresh base trials could then show a drop.
    const worst = rulingIf("base");
    return worst && rulingIf("head") && worst;
  }
  // The figures in any other reason would be made up.
  const reasons = (likely.verdict === "regression" && rulingIf("head")?.reasons) || [];
  const shown = reasons.filter(
    ({ kind }) => kind === "pass-rate-fell" || kind === "score-fell" || kind === "task-broken",
  );
  return shown.length > 0 && shown[0] === reasons[0] ? { verdict: "regression", reasons: shown } : undefined;
}

/** Follows the rounds as they are guessed to go, up to the first that needs trials which have not been launched. */
function requestsAhead(evidence: Evidence, next: GateStep, ahead: readonly Trial[]): TrialRequest[] {
  let [step, trials, left] = [next, evidence.trials, ahead];
  for (let rounds = 1; "requests" in step; rounds++) {
    const requests = adopting(step.requests, left);
    const missing = requests.filter(({ adopts }) => adopts === undefined);
    if (missing.length > 0 || rounds === MOST_ROUNDS_AHEAD)
      return missing.filter(isPlain).map(({ side, task, round }) => ({ side, task, round, purpose: "ahead" }));
    const adopted = new Map(requests.map((request) => [request.adopts, request]));
    trials = [
      ...trials,
      ...left.flatMap(({ id, side, task, result }) =>
        adopted.has(id) ? { id, side, task, request: adopted.get(id), result } : [],
      ),
    ];
    left = left.filter(({ id }) => !adopted.has(id));
    if (!isNearlyOver(trials)) break;
    step = stepOfRounds({ ...evidence, trials: guessed(evidence, trials) });
  }
  return [];
}
