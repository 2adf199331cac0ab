import type { Command } from "commander";
import { createBuildDiffer } from "../../assessment/build-diff.ts";
import { createCommits } from "../../assessment/commits.ts";
import type { BuildDiff } from "../../domain/build-diff.ts";
import { needsLabel } from "../../domain/check.ts";
import { findCheckout } from "../../git/working-tree.ts";
import { labelBlocks } from "../../report/check/label.ts";
import { toText } from "../../report/verdict/terminal.ts";
import { InputError } from "../../util/errors.ts";
import { EXIT } from "../exit.ts";
import type { LocalOptions } from "../local-worker.ts";
import { withLocalWorker } from "../local-worker.ts";
import { sandboxOption } from "../options.ts";
import { commitsOf, examOf, type Refs } from "../project.ts";
import { interruptSignal } from "../signals.ts";

interface Options extends LocalOptions, Refs {
  build: boolean;
  json?: boolean;
}

export function register(program: Command): void {
  program
    .command("needs-label")
    .description("say whether a local commit changes the agent, and so needs a verdict; it calls no model")
    .requiredOption("--base <ref>", "the branch that would be merged into; it sets the exam")
    .option("--head <ref>", "the commit to look at", "HEAD")
    .option("--no-build", "run none of its code, and ask for the label where only the builds could tell")
    .addOption(sandboxOption())
    .option("--json", "print one JSON object")
    .action(sayIfNeeded);
}

async function sayIfNeeded(options: Options): Promise<void> {
  const checkout = await findCheckout();
  const { repository, git } = checkout;
  const { exam, base, head } = await commitsOf(git, options);
  const commits = createCommits(() => git);
  const loaded = await commits.examAt(repository, exam);
  // This throws, in the words that the other local commands use.
  if (loaded.kind !== "ok") await examOf(checkout, options.base);
  const { gated, uncertain, edit } = await commits.changeOf(repository, loaded, base, head);
  if (edit?.problems.length) throw new InputError(edit.problems);

  let diff: BuildDiff | undefined;
  if (uncertain && options.build) {
    const request = { ...uncertain.inputs, repository, exam, base, head, owner: "needs-label" };
    diff = await withLocalWorker(repository, options, (local) => createBuildDiffer(local)(request, interruptSignal()));
  }
  const built = uncertain && { paths: uncertain.paths, diff };
  const [needed, reason] = [needsLabel(gated, built), toText(labelBlocks(gated, built))];
  console.log(options.json ? JSON.stringify({ needed, reason }, null, 2) : reason);
  process.exitCode = needed ? EXIT.other : EXIT.pass;
}
