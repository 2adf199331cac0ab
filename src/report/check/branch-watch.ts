/** The words of the check that compares the default branch with its anchor. */
import type { Verdict } from "../../domain/verdict.ts";
import { code, type Line, line, paragraph } from "../document.ts";
import { shortSha } from "../figures.ts";
import { changeBlocks, reasonBlocks, spendSentence } from "../verdict/finding.ts";
import { taskBlocks } from "../verdict/tasks.ts";
import { type CheckWords, wordsOf } from "./check.ts";

export type WatchOutcome = "declined" | "held" | "unsettled";

interface WatchContext {
  /** The anchor's commit, and the policy's name for it. */
  base: string;
  anchor?: string;
  reportUrl: string;
}

function anchorOf({ base, anchor }: WatchContext): Line {
  return anchor ? line`its anchor ${code(anchor)}` : line`its automatic anchor ${code(shortSha(base))}`;
}

export function watchingWords(context: WatchContext): CheckWords {
  const why = line`The branch is being compared with ${anchorOf(context)}.`;
  return wordsOf({ title: "Assessing the default branch", why });
}

export function watchedWords(outcome: WatchOutcome, verdict: Verdict, context: WatchContext): CheckWords {
  const against = anchorOf(context);
  const evidence = [
    ...(outcome === "unsettled" ? reasonBlocks(verdict, "pull") : []),
    ...changeBlocks(verdict),
    ...taskBlocks(verdict, context.reportUrl),
    paragraph(spendSentence(verdict, "pull")),
  ];
  if (outcome === "held")
    return wordsOf({ title: "No decline", why: line`It has not declined since ${against}.`, evidence });
  if (outcome === "unsettled")
    return wordsOf({
      title: "No decline confirmed",
      why: line`Against ${against}, the branch showed no confirmed fall in its pass rate, but it did not pass either.`,
      evidence,
    });
  const newAnchor = context.anchor
    ? line`To make this the new standard instead, change ${code("watch.anchor")} in the policy.`
    : line`This commit is the anchor from now on.`;
  return wordsOf({
    title: "The default branch has declined",
    why: line`Its pass rate is lower than at ${against}, though each change since may have passed by itself.`,
    evidence,
    next: line`Look at the tasks that got worse, and at the changes since the anchor that touch them. ${newAnchor}`,
  });
}

export function lostAnchorWords(anchor: string): CheckWords {
  return wordsOf({
    title: "The anchor was not found",
    why: line`The policy's ${code("watch.anchor")} is ${code(anchor)}, which names no commit, so the branch is not being watched.`,
    next: line`Name a tag or a commit of this repository, or remove the key to have an anchor chosen.`,
  });
}
