import type { Command } from "commander";
import { tasksToRun } from "../../domain/exam.ts";
import { CONTROL, type Experiment } from "../../domain/experiment.ts";
import { findCheckout } from "../../git/working-tree.ts";
import { experimentProgress } from "../../report/commands/experiment.ts";
import { baselineText } from "../../report/commands/setup.ts";
import { runExperiment } from "../../trials/experiment.ts";
import { EXIT } from "../exit.ts";
import type { LocalOptions } from "../local-worker.ts";
import { withLocalWorker } from "../local-worker.ts";
import { wholeNumber, withTrialOptions } from "../options.ts";
import { commitOf, examOf } from "../project.ts";
import { untilInterrupted } from "../signals.ts";

interface Options extends LocalOptions {
  ref: string;
  repeats: number;
  json?: boolean;
}

export function register(program: Command): void {
  withTrialOptions(program.command("baseline"))
    .description("store trials of one commit, so that later comparisons need not run its side")
    .option("--ref <ref>", "the commit; it sets the exam", "HEAD")
    .option("--repeats <n>", "trials for each task", wholeNumber, 3)
    .option("--json", "print one JSON object")
    .action(baseline);
}

/** An experiment with a control and no variant. Running it again costs nothing until its trials are half-way to expiry. */
async function baseline(options: Options): Promise<void> {
  const checkout = await findCheckout();
  const commit = await commitOf(checkout.git, options.ref);
  const { policy, ...rest } = await examOf(checkout, options.ref);
  const exam = { ...rest, policy: { ...policy, gate: { ...policy.gate, storedDays: policy.gate.storedDays / 2 } } };
  const shares = exam.targets.length;
  const budget = {
    usd: policy.budget.usd / shares,
    trials: Math.ceil(policy.budget.trials / shares),
    minutes: policy.budget.minutes / shares,
  };
  const targets: (Pick<Experiment, "trials" | "spend" | "stopped"> & { name: string })[] = [];
  await untilInterrupted((signal, progress) =>
    withLocalWorker(checkout.repository, options, async (local) => {
      for (const target of exam.targets) {
        const { trials, spend, stopped } = await runExperiment(local.scopeOf("experiment", signal), {
          git: checkout.git,
          exam,
          budget,
          tasks: tasksToRun(target, policy),
          arms: [{ name: CONTROL, commit, subject: target.subject }],
          historyOf: target.name,
          repeats: options.repeats,
          allowsModel: local.allowsModel,
          onProgress: (trials) => progress.show(experimentProgress(trials), target.name),
        });
        targets.push({ name: target.name, trials, spend, stopped });
      }
    }),
  );
  console.log(options.json ? JSON.stringify({ commit, targets }, null, 2) : baselineText(targets));
  if (targets.some(({ stopped }) => stopped)) process.exitCode ??= EXIT.other;
}
