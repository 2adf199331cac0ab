import type { Evidence, Trial, TrialRequest } from "../domain/evidence.ts";
import type { Task } from "../domain/task.ts";
import { latestVersions, SIDES, type Side } from "../domain/trial.ts";
import type { TrialOrder } from "../jobs/spending.ts";
import { type Comparison, closeComparison, openComparison, saveTarget } from "../store/comparisons.ts";
import { addTrials, type TrialRecord, trialsOfComparison, trialsOfSubject } from "../store/trials.ts";
import { type Digest, digestOfValue } from "../util/digest.ts";
import type { Contender } from "./contender.ts";
import type { Run } from "./context.ts";
import { liveVersions } from "./preflight.ts";
import { type BySide, bySide, hasModelChanged, isOfOtherVersion, usableTrials, versionsOf } from "./stored.ts";

const DAY_MS = 86_400_000;
/** A test of two builds stands for this long however soon stored trials expire, or an empty commit would draw it anew. */
const LEAST_COMPARISON_DAYS = 14;

/** What one target compares, and by which rules. */
export interface Pairing extends Pick<Evidence, "rules" | "repeats" | "replay"> {
  target: string;
  contenders: BySide<Contender>;
  tasks: Task[];
}

/** A trial as the gate sees it, beside its record. */
export interface Entry {
  trial: Trial;
  record: TrialRecord;
}

/** All the trials of one comparison, stored ones first. */
export interface Dossier {
  comparison: Comparison;
  entries: Entry[];
  /** Records the gate's requests as pending trials. */
  add(requests: TrialRequest[]): Promise<void>;
  orderFor(entry: Entry): TrialOrder;
}

/** Two pairings with one key are the same test, whichever commits and PRs they came from. */
export function keyOf({ contenders, tasks, rules, repeats, replay }: Pairing): string {
  const digests = tasks.map(({ name, digest }) => [name, digest]);
  return digestOfValue({ ...bySide((side) => contenders[side].key), digests, rules, repeats, coupling: replay });
}

interface Opened {
  comparison: Comparison;
  stored: BySide<TrialRecord[]>;
  own: TrialRecord[];
}

async function readComparison({ bench, account: { assessment } }: Run, pairing: Pairing): Promise<Opened> {
  const { db } = bench.store;
  const { contenders, tasks, rules } = pairing;
  const subjects = bySide((side) => contenders[side].key);
  const begunAfter = Date.now() - Math.max(rules.storedDays, LEAST_COMPARISON_DAYS) * DAY_MS;
  const comparison = await openComparison(db, { key: keyOf(pairing), ...subjects, assessment }, begunAfter);

  // Stored trials are those that had finished when the comparison began, so a resumed test sees the same ones.
  const since = comparison.createdAt - rules.storedDays * DAY_MS;
  const earlier = async (side: Side): Promise<TrialRecord[]> =>
    usableTrials(await trialsOfSubject(db, subjects[side], since, comparison.createdAt), tasks, since);
  const stored = { base: await earlier("base"), head: await earlier("head") };
  return { comparison, stored, own: await trialsOfComparison(db, comparison.id) };
}

/** Earlier trials count only if the versions that answered them still do, which is learnt live. */
async function ofCurrentModels(run: Run, pairing: Pairing): Promise<Opened> {
  let opened = await readComparison(run, pairing);
  const earlier = [...opened.stored.base, ...opened.stored.head, ...opened.own];
  const current = await liveVersions(run, latestVersions(earlier.flatMap(versionsOf)));
  if (hasModelChanged(opened.own, current)) {
    await closeComparison(run.bench.store.db, opened.comparison.id);
    opened = await readComparison(run, pairing);
  }
  return {
    ...opened,
    stored: bySide((side) => opened.stored[side].filter((trial) => !isOfOtherVersion(trial, current))),
  };
}

export async function openDossier(run: Run, pairing: Pairing): Promise<Dossier> {
  const { db, blobs } = run.bench.store;
  const { contenders, tasks } = pairing;
  const { assessment } = run.account;
  const subjects = bySide((side) => contenders[side].key);
  const { comparison, stored, own } = await ofCurrentModels(run, pairing);
  const ids = bySide((side) => stored[side].map(({ id }) => id));
  await saveTarget(db, { assessment, name: pairing.target, comparison: comparison.id, stored: ids });

  const served = new Set(stored.head.map(({ origin }) => origin.id));
  const byId = new Map<number, Entry>();
  const ofBase = new Map<string, Entry[]>(tasks.map(({ name }) => [name, []]));
  const entryOf = (record: TrialRecord, side: Side, request?: TrialRequest): Entry => {
    const { id, task, finished, origin } = record;
    const recorded = finished?.recording !== undefined && !served.has(origin.id) && blobs.has(finished.recording);
    const asked = request ? { request } : { origin: record.request };
    const entry = { record, trial: { id, side, task, ...asked, result: finished?.result, recorded } };
    byId.set(id, entry);
    if (side === "base") ofBase.get(task)?.push(entry);
    return entry;
  };
  const freshEntry = (record: TrialRecord): Entry => entryOf(record, record.request.side, record.request);
  const entries = [
    ...SIDES.flatMap((side) => stored[side].map((record) => entryOf(record, side))).sort(
      (a, b) => a.trial.id - b.trial.id,
    ),
    ...own.map(freshEntry),
  ];

  const byName = new Map(tasks.map((task) => [task.name, task]));
  const taskOf = ({ task }: { task: string }): Task => {
    const known = byName.get(task);
    if (!known) throw new Error(`The gate asked for the unknown task ${task}`);
    return known;
  };
  const sourceOf = ({ replay }: TrialRequest): TrialRecord | undefined => replay && byId.get(replay.of)?.record;
  /** Base's newest recording of the same task, or else of any, in which it was answered to the end. */
  const controlFor = ({ task }: TrialRequest): Digest | undefined => {
    const isRecorded = ({ trial }: Entry): boolean =>
      trial.side === "base" && trial.recorded === true && !trial.result?.unanswered;
    const entry = contenders.base.model && (ofBase.get(task)?.findLast(isRecorded) ?? entries.find(isRecorded));
    return entry ? entry.record.finished?.recording : undefined;
  };

  return {
    comparison,
    entries,
    async add(requests) {
      const trials = requests.map((request) => ({
        request,
        subject: subjects[request.side],
        taskDigest: taskOf(request).digest,
        replays: sourceOf(request)?.origin,
      }));
      for (const record of await addTrials(db, comparison.id, trials)) entries.push(freshEntry(record));
    },
    orderFor({ record: { request } }) {
      const recording = sourceOf(request)?.finished?.recording;
      const order = { ...contenders[request.side].orderFor(taskOf(request)), control: controlFor(request) };
      return recording ? { ...order, replay: { recording, calls: request.replay?.calls } } : order;
    },
  };
}
