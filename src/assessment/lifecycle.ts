/** Stays with one assessment until it has a verdict: keeps its record current, and tries again after a fault. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Assessment } from "../domain/assessment.ts";
import type { Exam } from "../domain/exam.ts";
import { laneOf } from "../domain/job-protocol.ts";
import { gateSchema } from "../domain/policy/gate-rules.ts";
import { DEFAULT_TARGET, type Outlook, type Tally, type Verdict } from "../domain/verdict.ts";
import { NO_WORKER, WORKER_WAIT_MS } from "../jobs/hosts.ts";
import { PublishError } from "../registry/publisher.ts";
import { dropJobs } from "../store/jobs.ts";
import { spendOf } from "../store/spend.ts";
import type { Workbench } from "../trials/context.ts";
import { resumeOnMissingBlob } from "../trials/missing-blobs.ts";
import { unlessAborted } from "../util/abort.ts";
import { InputError, messageOf, PermanentError } from "../util/errors.ts";
import { assess, type Outlets, type Work } from "./assess.ts";
import { loadExam } from "./exam.ts";
import { settled, tallyOf, verdictOf } from "./findings.ts";

const PROGRESS_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;

export interface Office extends Workbench, Outlets {
  /** For how long faults in a row are tried again before they become the verdict. */
  patienceMs: number;
  /** Writes the record and tells the listeners. */
  save(assessment: Assessment): Promise<void>;
}

export async function examFor(
  bench: Workbench,
  { repository, exam }: Pick<Assessment, "repository" | "exam">,
): Promise<Exam> {
  const loaded = await loadExam(bench.repositoryOf(repository).tree(exam));
  if (loaded.kind === "ok") return loaded.exam;
  throw new InputError(loaded.kind === "absent" ? `Commit ${exam.slice(0, 7)} has no policy.` : loaded.problems);
}

/** Resolves once the verdict is stored, or `signal` is aborted. It never rejects. */
export async function attend(office: Office, assessment: Assessment, signal: AbortSignal, given?: Exam): Promise<void> {
  let verdict: Verdict | undefined;
  let troubledSince = 0;
  for (let pauseMs = 1000; !signal.aborted; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    const trials = assessment.progress.trials.run;
    try {
      verdict ??= await resumeOnMissingBlob(() => attempt(office, assessment, signal, given));
      await dropJobs(office.store.db, { assessment: assessment.id });
      await office.save({ ...assessment, stage: "done", finishedAt: Date.now(), verdict });
      return;
    } catch (error) {
      if (signal.aborted) return;
      office.log.warn({ assessment: assessment.id, error: messageOf(error) }, "an assessment met a fault");
      if (!troubledSince || assessment.progress.trials.run > trials) troubledSince = Date.now();
      const hopeless = error instanceof PermanentError || (error instanceof PublishError && !error.retryable);
      if (!verdict && (hopeless || Date.now() - troubledSince >= office.patienceMs))
        verdict = faultVerdict(assessment, error);
      else await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
  }
}

function tallyIn({ trials, spend, judgeSpend, saved }: Assessment["progress"]): Tally {
  return { trials, spend, ...(judgeSpend && { judgeSpend }), ...(saved && { saved }) };
}

function faultVerdict({ progress }: Assessment, error: unknown): Verdict {
  const finding = settled("error", [{ kind: "fault", message: messageOf(error) }], gateSchema.parse({}));
  return verdictOf([{ name: DEFAULT_TARGET, ...finding }], tallyIn(progress));
}

async function attempt(office: Office, assessment: Assessment, outer: AbortSignal, given?: Exam): Promise<Verdict> {
  const ended = new AbortController();
  const signal = AbortSignal.any([outer, ended.signal]);
  const git = office.repositoryOf(assessment.repository);
  // A backup holds no clone.
  if (git.remote) await unlessAborted(signal, () => git.fetch([assessment.head, assessment.base, assessment.exam]));
  const work: Work = {
    assessment,
    exam: given ?? (await examFor(office, assessment)),
    ownPolicies: !given,
    standings: [],
    async enter(stage) {
      signal.throwIfAborted();
      if (stage !== assessment.stage) await office.save(Object.assign(assessment, { stage }));
    },
  };
  const watching = watch(office, work, signal).catch((error) => ended.abort(error));
  try {
    const findings = await assess(office, work, signal);
    return verdictOf(findings, tallyIn(await measure(office, work)));
  } catch (error) {
    throw ended.signal.aborted ? ended.signal.reason : error;
  } finally {
    ended.abort();
    await watching;
  }
}

/** Publishes progress, and throws when waiting has become pointless. */
async function watch(office: Office, work: Work, signal: AbortSignal): Promise<void> {
  const { assessment, exam } = work;
  const overdueAt = assessment.startedAt + 60_000 * (assessment.budget.minutes + 3 * exam.policy.limits.buildMinutes);
  let staffedAt = Date.now();
  for (;;) {
    await sleep(PROGRESS_MS, undefined, { signal });
    if (!work.host || office.dispatcher.fleet.slots(laneOf(work.host)) > 0) staffedAt = Date.now();
    if (Date.now() - staffedAt > WORKER_WAIT_MS) throw new PermanentError(NO_WORKER);
    if (assessment.stage === "building" && Date.now() > overdueAt)
      throw new PermanentError(
        "No worker finished the builds in time. Check that the workers can reach Redis and the server.",
      );
    if (work.standings.length === 0) continue;
    const before = JSON.stringify(assessment.progress);
    // Progress that cannot be written is no reason to stop trials that are being paid for.
    await measure(office, work)
      .then((progress) => (JSON.stringify(progress) === before || signal.aborted ? undefined : office.save(assessment)))
      .catch((error) => office.log.warn({ error: messageOf(error) }, "could not store progress"));
  }
}

async function measure(
  { store, dispatcher }: Office,
  { assessment, standings }: Work,
): Promise<Assessment["progress"]> {
  const tally = tallyOf(assessment.id, standings, await spendOf(store.db, assessment.id));
  const outlook = jointOutlook(standings.flatMap((standing) => standing.outlook ?? []));
  const outage = dispatcher.fleet.outages().find(({ model }) => standings.some(({ models }) => models.includes(model)));
  const { outage: before, outages = 0 } = assessment.progress;
  assessment.progress = {
    ...tally,
    outlook,
    outage,
    outages: outages + Number(outage !== undefined && !before) || undefined,
  };
  return assessment.progress;
}

/** The estimates added up, beside the pass rate of the target that looks worst. */
function jointOutlook(outlooks: Outlook[]): Outlook | undefined {
  if (outlooks.length <= 1) return outlooks[0];
  const sum = (key: "trials" | "tokens" | "usd"): number =>
    outlooks.reduce((total, { estimate }) => total + (estimate[key] ?? 0), 0);
  const [passRate] = outlooks.flatMap(({ passRate }) => passRate ?? []).sort((a, b) => a.change - b.change);
  return {
    passRate,
    estimate: { trials: sum("trials"), tokens: sum("tokens") || undefined, usd: sum("usd") || undefined },
    withinBudget: outlooks.every(({ withinBudget }) => withinBudget),
  };
}
