import { join, posix } from "node:path";
import PQueue from "p-queue";
import type { JobContext } from "../../../domain/job.ts";
import { limitsSchema } from "../../../domain/policy/limits.ts";
import { PROBES, type ProbeRun, proofOf, type TaskProof } from "../../../domain/task-proof.ts";
import { openBlobFolder } from "../../../store/blobs.ts";
import { filesUnder, withTranscripts } from "../../../suite/attempt.ts";
import { packFiles } from "../../../util/archive.ts";
import { openExecutor } from "../../../worker/executor.ts";
import { openProgress } from "../../progress.ts";
import type { LocalOptions } from "../../project.ts";
import { settingsFrom } from "../../settings.ts";
import { type LocalTask, surroundings } from "./folder.ts";

export interface CheckOptions extends LocalOptions {
  repeats: number;
}

/** Rejects when `signal` is aborted, once every process has ended. */
export async function proveTasks(tasks: LocalTask[], options: CheckOptions, signal: AbortSignal): Promise<TaskProof[]> {
  const prepared = tasks.map(({ task, folder, files }) => ({
    task,
    files: withTranscripts(folder, files, task.spec.prompts),
  }));
  const settings = settingsFrom(process.env);
  const { repository, policy } = await surroundings();
  const limits = policy?.limits ?? limitsSchema.parse({});
  const context: JobContext = { blobs: openBlobFolder(join(settings.BENCHGATE_DATA_DIR, "blobs")), signal };
  const workshop = await openExecutor(settings, options.sandbox);
  const queue = new PQueue({ concurrency: options.concurrency ?? settings.BENCHGATE_CONCURRENCY });
  const progress = openProgress();
  let done = 0;

  async function runsOf({ task: read, files }: (typeof prepared)[number]): Promise<ProbeRun[]> {
    const task = { ...read, digest: await context.blobs.put(packFiles(files)) };
    const folders = task.spec.harbor?.steps.map(({ folder }) => folder) ?? ["."];
    const has = (overlay: string): boolean =>
      folders.every((folder) => filesUnder(posix.join(folder, overlay), files).length > 0);
    const probes = PROBES.filter((probe) => probe === "untouched" || has(probe));
    const runs: ProbeRun[] = [];
    for (let repeat = 0; repeat < options.repeats; repeat++)
      for (const probe of probes) {
        signal.throwIfAborted();
        progress.show(`Checking tasks: ${done} of ${tasks.length} done`);
        const overlay = probe === "untouched" ? undefined : probe;
        const { outcome, fault, output } = await workshop.checkTask({ repository, task, limits, overlay }, context);
        runs.push({ probe, outcome, output: fault?.message ?? output });
        if (outcome === "error") return runs;
      }
    return runs;
  }

  try {
    return await queue.addAll(
      prepared.map((each) => async () => {
        const runs = await runsOf(each);
        done += 1;
        return proofOf(each.task.name, runs, each.task.spec.rubric !== undefined);
      }),
    );
  } finally {
    await queue.onIdle();
    progress.clear();
    await workshop.close();
  }
}
