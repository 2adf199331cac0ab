import { limitsSchema } from "../../../domain/policy/limits.ts";
import { proofsText } from "../../../report/commands/suite.ts";
import { withTranscripts } from "../../../suite/attempt.ts";
import { proveTasks } from "../../../trials/task-proof.ts";
import { EXIT } from "../../exit.ts";
import type { LocalOptions } from "../../local-worker.ts";
import { withScratchWorker } from "../../local-worker.ts";
import { untilInterrupted } from "../../signals.ts";
import type { Selecting } from "./folder.ts";
import { surroundings, tasksIn, tellOfIgnoredFiles } from "./folder.ts";

interface Options extends LocalOptions, Selecting {
  repeats: number;
  json?: boolean;
}

export async function checkSuite(folder: string | undefined, options: Options): Promise<void> {
  const found = await tasksIn(folder, options);
  const tasks = found.map(({ task, folder, files }) => ({
    task,
    files: withTranscripts(folder, files, task.spec.prompts),
  }));
  const { repository, policy } = await surroundings();
  const request = { tasks, limits: policy?.limits ?? limitsSchema.parse({}), repeats: options.repeats };
  const proofs = await untilInterrupted((signal, progress) => {
    const onProgress = (done: number): void => progress.show(`Checking tasks: ${done} of ${tasks.length} done`);
    return withScratchWorker(repository, options, ({ scopeOf }) =>
      proveTasks(scopeOf("suite-check", signal), { ...request, onProgress }),
    );
  });
  if (!proofs) return console.error("Stopped.");

  const statuses = new Set(proofs.map(({ status }) => status));
  const faulty = statuses.has("broken") || statuses.has("flaky");
  const ok = !faulty && !statuses.has("unproven");
  console.log(options.json ? JSON.stringify({ ok, tasks: proofs }, null, 2) : proofsText(proofs));
  for (const [at, { folder }] of found.entries()) if (proofs[at]?.status !== "proven") await tellOfIgnoredFiles(folder);
  if (!ok) process.exitCode = faulty ? EXIT.regression : EXIT.other;
}
