import type { Command } from "commander";
import { tasksToRun } from "../../domain/exam.ts";
import { CONTROL, type Experiment } from "../../domain/experiment.ts";
import { openRepository } from "../../git/repository.ts";
import { findCheckout } from "../../git/working-tree.ts";
import { experimentProgress } from "../../report/commands/experiment.ts";
import { baselineText } from "../../report/commands/setup.ts";
import { runExperiment } from "../../trials/experiment.ts";
import { EXIT } from "../exit.ts";
import { concurrencyOption, sandboxOption, wholeNumber } from "../options.ts";
import { openProgress } from "../progress.ts";
import { commitOf, examAt, type LocalOptions, withWorkbench } from "../project.ts";
import { interruptSignal } from "../signals.ts";

interface Options extends LocalOptions {
  ref: string;
  repeats: number;
  json?: boolean;
}

export function register(program: Command): void {
  program
    .command("baseline")
    .description("store trials of one commit, so that later comparisons need not run its side")
    .option("--ref <ref>", "the commit; it sets the exam", "HEAD")
    .option("--repeats <n>", "trials for each task", wholeNumber, 3)
    .addOption(concurrencyOption())
    .addOption(sandboxOption())
    .option("--json", "print one JSON object")
    .action(baseline);
}

/** An experiment with a control and no variant. Running it again costs nothing until its trials are half-way to expiry. */
async function baseline(options: Options): Promise<void> {
  const checkout = await findCheckout(process.cwd());
  const git = openRepository(checkout.root);
  const commit = await commitOf(git, options.ref);
  const { policy, ...rest } = await examAt(git, commit, options.ref);
  const exam = { ...rest, policy: { ...policy, gate: { ...policy.gate, storedDays: policy.gate.storedDays / 2 } } };
  const shares = exam.targets.length;
  const budget = {
    usd: policy.budget.usd / shares,
    trials: Math.ceil(policy.budget.trials / shares),
    minutes: policy.budget.minutes / shares,
  };
  const [progress, signal] = [openProgress(), interruptSignal()];
  const targets: (Pick<Experiment, "trials" | "spend" | "stopped"> & { name: string })[] = [];

  await withWorkbench(checkout, options, async (bench) => {
    for (const target of exam.targets) {
      const plan = {
        exam,
        budget,
        tasks: tasksToRun(target, policy),
        arms: [{ name: CONTROL, commit, subject: target.subject }],
      };
      const onProgress = (trials: Experiment["trials"]): void => progress.show(experimentProgress(trials), target.name);
      const request = { ...plan, repository: checkout.repository, repeats: options.repeats, onProgress };
      const { trials, spend, stopped } = await runExperiment(bench, request, signal);
      targets.push({ name: target.name, trials, spend, stopped });
    }
  })
    .catch((error) => (signal.aborted ? undefined : Promise.reject(error)))
    .finally(progress.clear);
  console.log(options.json ? JSON.stringify({ commit, targets }, null, 2) : baselineText(targets));
  if (targets.some(({ stopped }) => stopped)) process.exitCode ??= EXIT.other;
}
