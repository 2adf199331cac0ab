/**
 * Runs an experiment's arms in turn, task by task and round by round, so that whatever drifts touches all alike and
 * a budget that runs out leaves them even. Every trial is recorded before it is sent, and running the same experiment
 * again goes on from the record. Trials from anywhere else were not interleaved with these, and are not used.
 */
import { setMaxListeners } from "node:events";
import type { TrialRequest } from "../domain/evidence.ts";
import type { Exam } from "../domain/exam.ts";
import type { Arm, Experiment } from "../domain/experiment.ts";
import type { Budget } from "../domain/policy/gate-rules.ts";
import type { Task } from "../domain/task.ts";
import type { TrialResult } from "../domain/trial.ts";
import { isBlameless } from "../gate/rules/errors.ts";
import { chooseHost } from "../jobs/hosts.ts";
import { type Launcher, openLauncher } from "../jobs/spending.ts";
import { armDidNotBuild, armDidNotStart } from "../report/commands/experiment.ts";
import { experimentFigures } from "../stats/experiment.ts";
import { openComparison } from "../store/comparisons.ts";
import { dropJobs } from "../store/jobs.ts";
import { spendOf } from "../store/spend.ts";
import { addTrials, settle, type TrialRecord, trialsOfComparison } from "../store/trials.ts";
import { type Digest, digestOfValue } from "../util/digest.ts";
import { InputError } from "../util/errors.ts";
import { buildOf } from "./build.ts";
import { type Contender, contenderOf, modelsOf } from "./contender.ts";
import type { Run, Workbench } from "./context.ts";
import { resumeOnMissingBlob } from "./missing-blobs.ts";
import { survey } from "./preflight.ts";
import type { Entry } from "./records.ts";
import { failureToStart, startOf } from "./start-check.ts";

const DAY_MS = 86_400_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** How often one run sends a trial that ends in an error, and how many errors in a row mean an outage. */
const TRIES = 3;
const OUTAGE = 12;

export interface ExperimentRequest {
  repository: string;
  exam: Exam;
  /** The tasks to run, which leaves out those in quarantine. */
  tasks: Task[];
  /** The control first. */
  arms: Arm[];
  repeats: number;
  budget: Budget;
  onProgress(trials: Experiment["trials"]): void;
}

/** One arm's turn at one task in one round, with every trial that was made for it. */
interface Slot {
  arm: Arm;
  contender: Contender;
  task: Task;
  round: number;
  records: TrialRecord[];
}

type SlotRequest = TrialRequest & { arm: string };

interface Session {
  run: Run;
  launcher: Launcher;
  comparison: number;
  landed(arm: Arm, result: TrialResult): void;
  /** A recording of the first arm that has the same model. */
  controlFor(arm: Arm): Digest | undefined;
}

const outcomeOf = ({ records }: Slot): string | undefined => records.at(-1)?.finished?.result.outcome;
const isGraded = (slot: Slot): boolean => (outcomeOf(slot) ?? "error") !== "error";

export function runExperiment(bench: Workbench, request: ExperimentRequest, signal: AbortSignal): Promise<Experiment> {
  return resumeOnMissingBlob(() => attempt(bench, request, signal));
}

async function attempt(bench: Workbench, request: ExperimentRequest, signal: AbortSignal): Promise<Experiment> {
  const { repository, exam, arms, repeats } = request;
  setMaxListeners(0, signal);
  const models = arms.flatMap(({ subject }) => modelsOf(exam.policy, subject.model));
  const account = { assessment: "experiment", repository, pull: null };
  const run: Run = { bench, account, host: await chooseHost(bench, models, signal), signal };
  const { judgeUsd } = await survey(run, request.tasks, exam.policy.judge);
  const entrants = await Promise.all(arms.map(async (arm) => ({ arm, contender: await buildArm(run, request, arm) })));
  const { comparison, slots } = await openSlots(bench, request, entrants);

  const payer = { ...account, assessment: `experiment-${comparison}` };
  const outcome = await runSlots({ ...run, account: payer }, request, { comparison, slots, judgeUsd });
  const results = arms.map((arm) => ({ arm, trials: entriesOf(slots, arm).map(({ trial }) => trial) }));
  return { ...experimentFigures(results), repeats, ...outcome, spend: await spendOf(bench.store.db, payer.assessment) };
}

async function runSlots(
  outer: Run,
  { arms, budget, onProgress }: ExperimentRequest,
  { comparison, slots, judgeUsd }: { comparison: number; slots: Slot[]; judgeUsd?: number },
): Promise<Pick<Experiment, "trials" | "stopped">> {
  const halted = new AbortController();
  const halt = (why: Experiment["stopped"]): void => halted.abort(why);
  const run = { ...outer, signal: AbortSignal.any([outer.signal, halted.signal]) };
  setMaxListeners(0, run.signal);
  const trials = { planned: slots.length, graded: slots.filter(isGraded).length, run: 0 };
  // When one arm's provider is down, the others would spend the budget on trials that have nothing to be set against.
  const errorsInARow = new Map<Arm | "all", number>();
  const landed = (arm: Arm, result: TrialResult): void => {
    const { outcome, fault } = result;
    for (const scope of isBlameless(result) ? [] : ([arm, "all"] as const)) {
      const errors = outcome === "error" ? (errorsInARow.get(scope) ?? 0) + 1 : 0;
      errorsInARow.set(scope, errors);
      if (errors >= OUTAGE) halt({ by: "errors", fault });
    }
    trials.run += 1;
    if (outcome !== "error") trials.graded += 1;
    onProgress(trials);
  };
  const controlFor = ({ subject }: Arm): Digest | undefined => {
    const first = arms.find((arm) => arm.subject.model === subject.model);
    const recordingOf = ({ records }: Slot): Digest | undefined => records.at(-1)?.finished?.recording;
    const slot = subject.model && slots.find((each) => each.arm === first && recordingOf(each));
    return slot ? recordingOf(slot) : undefined;
  };
  const session = {
    run,
    comparison,
    landed,
    controlFor,
    launcher: await openLauncher(run, budget, Date.now(), judgeUsd),
  };
  const deadline = setTimeout(halt, Math.min(budget.minutes * 60_000, LONGEST_TIMER_MS), { by: "minutes" });
  try {
    onProgress(trials);
    await proveStart(session, arms, slots);
    for (let tries = 0; tries < TRIES; tries++) await fill(session, slots);
    if (trials.graded === trials.planned) return { trials };
    if (outer.signal.aborted) return { trials, stopped: { by: "interruption" } };
    return { trials, stopped: halted.signal.reason ?? (await whyUnfinished(session, slots)) };
  } finally {
    clearTimeout(deadline);
    halted.abort();
    await dropJobs(run.bench.store.db, { assessment: run.account.assessment });
  }
}

async function buildArm(
  run: Run,
  { exam: { policy, targets }, arms: [control] }: ExperimentRequest,
  { name, commit, subject, suites: own = [] }: Arm,
): Promise<Contender> {
  const suites = [...new Set([...targets.map(({ suite }) => suite), ...own])];
  const build = await buildOf(run, {
    commit,
    exam: control?.commit,
    agent: subject.agent,
    suites,
    limits: policy.limits,
  });
  if (build.outcome === "built") return contenderOf(run, policy, subject, build.build.digest);
  throw new InputError(armDidNotBuild(name, build.outcome === "error" ? build.message : build.log));
}

/** The slots in the order in which they run, with what earlier runs recorded for them. */
async function openSlots(
  { store }: Workbench,
  request: ExperimentRequest,
  entrants: Pick<Slot, "arm" | "contender">[],
): Promise<{ comparison: number; slots: Slot[] }> {
  const { exam, tasks, repeats } = request;
  const key = digestOfValue({
    arms: Object.fromEntries(entrants.map(({ arm, contender }) => [arm.name, contender.key])),
    tasks: tasks.map(({ name, digest }) => [name, digest]),
  });
  const now = Date.now();
  const opening = { key, base: "", head: "", assessment: `experiment-at-${now}` };
  const { id: comparison } = await openComparison(
    store.db,
    opening,
    now - Math.max(1, exam.policy.gate.storedDays) * DAY_MS,
  );
  for (const archive of exam.archives.values()) await store.blobs.put(archive);

  const slots = new Map<string, Slot>();
  const slotKey = (arm: string, task: string, round: number): string => JSON.stringify([arm, task, round]);
  for (let round = 0; round < repeats; round++) {
    // A new order each round keeps a cut budget from always missing the same tasks.
    const shuffled = tasks.map((task) => ({ task, place: digestOfValue([round, task.name]) }));
    for (const [turn, { task }] of shuffled.sort((a, b) => (a.place < b.place ? -1 : 1)).entries()) {
      const first = (turn + round) % entrants.length;
      for (const entrant of [...entrants.slice(first), ...entrants.slice(0, first)])
        slots.set(slotKey(entrant.arm.name, task.name, round), { ...entrant, task, round, records: [] });
    }
  }
  for (const record of await trialsOfComparison(store.db, comparison)) {
    const { arm, task, round } = record.request as SlotRequest;
    slots.get(slotKey(arm, task, round))?.records.push(record);
  }
  return { comparison, slots: [...slots.values()] };
}

/** Gives each slot that has no grade one more trial, as far as the budget goes. */
async function fill({ run, launcher, comparison, landed, controlFor }: Session, slots: Slot[]): Promise<void> {
  if (run.signal.aborted) return;
  const open = slots.filter((slot) => !isGraded(slot));
  const unrecorded = open.filter((slot) => slot.records.length === 0 || outcomeOf(slot) === "error");
  const added = await addTrials(
    run.bench.store.db,
    comparison,
    unrecorded.map(({ arm, contender, task, round }) => {
      const request: SlotRequest = { side: "head", task: task.name, round, arm: arm.name };
      return { request, subject: contender.key, taskDigest: task.digest };
    }),
  );
  for (const [index, record] of added.entries()) unrecorded[index]?.records.push(record);

  const trips = open.map(async ({ arm, contender, task, records }) => {
    const record = records.at(-1);
    const finished =
      record &&
      (await launcher.launch(record.job, { ...contender.orderFor(task), control: controlFor(arm) }, run.signal));
    if (!finished) return;
    records.splice(-1, 1, settle(record, finished));
    landed(arm, finished.result);
  });
  await Promise.all(
    trips.map((trip) => trip.catch((error) => (run.signal.aborted ? undefined : Promise.reject(error)))),
  );
}

/** Goes one task at a time until every arm that pays for a model has shown that it reaches it. */
async function proveStart(session: Session, arms: Arm[], slots: Slot[]): Promise<void> {
  let unproven = arms.filter(({ subject }) => subject.model);
  for (let turn = 0; turn < TRIES && unproven.length > 0; turn++) {
    await fill(session, slots.slice(turn * arms.length, (turn + 1) * arms.length));
    unproven = unproven.filter((arm) => startOf(entriesOf(slots, arm), "base", arm.subject.model, false) !== "started");
  }
  const stalled = unproven.find((arm) => startOf(entriesOf(slots, arm), "base", arm.subject.model, true) === "failed");
  if (!stalled || session.run.signal.aborted) return;
  const reason = await failureToStart(
    session.run.bench.store,
    entriesOf(slots, stalled),
    "base",
    stalled.subject.model,
  );
  if (reason.kind === "agent-did-not-start") throw new InputError(armDidNotStart(stalled.name, reason));
}

/** An arm's finished trials, as a base side's: of which, unlike a head, a call to the model is required. */
function entriesOf(slots: Slot[], arm: Arm): Entry[] {
  const records = slots.flatMap((slot) => (slot.arm === arm ? slot.records : [])).filter(({ finished }) => finished);
  return records.map((record) => {
    const { id, task, request, finished } = record;
    return { record, trial: { id, side: "base", task, request, result: finished?.result } };
  });
}

async function whyUnfinished({ launcher }: Session, slots: Slot[]): Promise<Experiment["stopped"]> {
  const left = await launcher.left();
  if (left.usd <= 0 || left.trials <= 0) return { by: left.usd <= 0 ? "usd" : "trials" };
  return { by: "errors", fault: slots.findLast((slot) => !isGraded(slot))?.records.at(-1)?.finished?.result.fault };
}
