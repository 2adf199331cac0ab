/** What the local commands share: the repository they are run in, its exam, and a workbench with a worker of its own. */
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { examOf, loadExam } from "../assessment/exam.ts";
import type { Exam } from "../domain/exam.ts";
import type { Host } from "../domain/job.ts";
import { POLICY_PATH, policySchema } from "../domain/policy/policy.ts";
import type { Outage } from "../domain/trial.ts";
import { type GitRepository, openRepository } from "../git/repository.ts";
import { type Checkout, workingTree } from "../git/working-tree.ts";
import { createDispatcher } from "../jobs/dispatcher.ts";
import { inProcessQueue } from "../jobs/queue/in-process.ts";
import { outageBlocks } from "../report/verdict/progress.ts";
import { toText } from "../report/verdict/terminal.ts";
import { runningAssessments, saveAssessment } from "../store/assessments.ts";
import { dropJobs } from "../store/jobs.ts";
import { tryLock } from "../store/lock.ts";
import { openStore, type Store } from "../store/store.ts";
import type { Workbench } from "../trials/context.ts";
import { InputError, messageOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { createKeyedMutex } from "../util/mutex.ts";
import { readYaml } from "../util/yaml.ts";
import { employ, openExecutor } from "../worker/executor.ts";
import { openProgress } from "./progress.ts";
import { allowsModelOf, settingsFrom } from "./settings.ts";

export interface LocalOptions {
  sandbox?: Host["sandbox"];
  concurrency?: number;
}

/** A local command's faults reach its user through the verdict. */
const SILENT: Log = { info() {}, warn() {}, error() {} };

export async function commitOf(git: GitRepository, ref: string): Promise<string> {
  const commit = await git.resolve(ref);
  if (!commit) throw new InputError(`"${ref}" names no commit in this repository. Check its spelling, or fetch it.`);
  return commit;
}

export interface Refs {
  base: string;
  head: string;
}

/** The branch that would be merged into sets the exam, and base is where head left it. */
export async function commitsOf(git: GitRepository, refs: Refs): Promise<Refs & { exam: string }> {
  const [exam, head] = [await commitOf(git, refs.base), await commitOf(git, refs.head)];
  const base = await git.mergeBase(exam, head);
  if (!base)
    throw new InputError(
      `${refs.base} and ${refs.head} share no history. In a shallow clone, run \`git fetch --unshallow\`.`,
    );
  return { exam, base, head };
}

/** The exam that a policy file sets, with its suite as it stands in the working tree. */
export async function examInFile(checkout: Checkout, file: string): Promise<Exam> {
  const bytes = await readFile(file).catch((error) => {
    throw new InputError(`Cannot read the policy ${file}: ${messageOf(error)}`);
  });
  return examOf(workingTree(checkout.root), readYaml(file, bytes, policySchema), file);
}

export async function examAt(git: GitRepository, commit: string, ref: string): Promise<Exam> {
  const loaded = await loadExam(git.tree(commit));
  if (loaded.kind === "ok") return loaded.exam;
  if (loaded.kind === "unusable") throw new InputError(loaded.problems);
  throw new InputError(
    `${ref} has no ${POLICY_PATH}. Write one with \`benchgate init\`, and try it before it is committed with --policy ${POLICY_PATH}.`,
  );
}

/** Runs `work` as the only process that assesses this repository, and leaves nothing running. */
export async function withWorkbench<T>(
  { repository }: Checkout,
  options: LocalOptions,
  work: (bench: Workbench) => Promise<T>,
): Promise<T> {
  const settings = settingsFrom(process.env);
  const store = await openStore(settings.BENCHGATE_DATA_DIR, "transactions");
  const release = await takeTurn(store, repository);
  const workshop = await openExecutor(settings, options.sandbox);
  const queue = inProcessQueue();
  const dispatcher = createDispatcher(store, queue, SILENT);
  const worker = await employ(
    workshop,
    dispatcher.desk,
    queue,
    options.concurrency ?? settings.BENCHGATE_CONCURRENCY,
    SILENT,
  );
  const git = openRepository(repository);
  const stopTelling = tellOfOutages(workshop.outages);
  try {
    return await work({
      store,
      dispatcher,
      log: SILENT,
      repositoryOf: () => git,
      exclusive: createKeyedMutex(),
      caps: {},
      allowsModel: allowsModelOf(settings),
    });
  } finally {
    stopTelling();
    await worker.drain(0);
    dispatcher.close();
    await queue.close();
    await store.blobs.prune(settings.BENCHGATE_RETENTION_DAYS);
    await store.close();
    release();
  }
}

/** Says once why a command is standing still, each time that it begins to wait for a model. */
function tellOfOutages(outages: () => Outage[]): () => void {
  let told: string[] = [];
  const timer = setInterval(() => {
    const now = outages();
    for (const outage of now) if (!told.includes(outage.model)) openProgress().note(toText(outageBlocks(outage)));
    told = now.map(({ model }) => model);
  }, 500);
  return () => clearInterval(timer);
}

/** Once the lock is had, whatever is still marked as running was left by a process that died. */
async function takeTurn(store: Store, repository: string): Promise<() => void> {
  let release = tryLock(store.dir, repository);
  if (!release) console.error("Waiting for another Benchgate command in this repository to finish…");
  for (; !release; release = tryLock(store.dir, repository)) await sleep(200);
  await dropJobs(store.db, { repository });
  for (const left of await runningAssessments(store.db))
    if (left.repository === repository) await saveAssessment(store.db, { ...left, stage: "cancelled" });
  return release;
}
