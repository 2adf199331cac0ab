/**
 * A state as a check run and a comment. Their keys follow progress ever more slowly and then not at all, which holds
 * an assessment of any length to 27 writes: 18 to the check, 8 to the comment and one label. Each of the first
 * three outages of a provider adds four.
 */
import type { Assessment } from "../../domain/assessment.ts";
import { type Check, type CheckState, type Conclusion, conclusionOf } from "../../domain/check.ts";
import { DEFAULT_PULL_RULES } from "../../domain/policy/pull-rules.ts";
import type { CommandKind, Pull } from "../../domain/pull.ts";
import { assessmentOf, buttonsOf, type CheckWords, checkWords } from "../../report/check/check.ts";
import { digestOfValue } from "../../util/digest.ts";
import type { Comment } from "../github/comment.ts";
import type { Parts } from "../parts.ts";
import type { PullSnapshot } from "./facts.ts";

/** Progress is shown after 10 s, 19 s, 36 s and so on, for the last time after about three hours. */
const PROGRESS = { firstMs: 10_000, growth: 1.9, steps: 12, stepsAComment: 5, outages: 3 };

/** GitHub clears the check suite's conclusion when someone asks for a re-run, and only a new run restores it. */
const RENEWING: CommandKind = "rerun";

export interface View {
  check: Check;
  comment: Comment;
  /** Whether it deserves a comment on a pull request that has none yet. */
  speaks: boolean;
}

const keyOf = (value: object): string => digestOfValue(value).slice(0, 16);

function stepOf({ startedAt }: Assessment): number {
  const steps = Math.log((Date.now() - startedAt) / PROGRESS.firstMs) / Math.log(PROGRESS.growth);
  return steps >= 0 ? Math.min(PROGRESS.steps, Math.floor(steps) + 1) : 0;
}

/** Rises when one of the first few outages begins or ends. Later ones show with the next step of progress. */
function outageStepOf({ progress: { outage, outages = 0 } }: Assessment): number {
  return Math.min(2 * PROGRESS.outages, 2 * outages - Number(outage !== undefined));
}

/** Changes whenever the assessment has something new to show. */
export function progressKeyOf(assessment: Assessment): string {
  return [
    assessment.stage,
    stepOf(assessment),
    outageStepOf(assessment),
    assessment.progress.outlook !== undefined,
  ].join();
}

export function viewOf({ pageOf }: Parts, state: CheckState, { pull, reading, facts, commands }: PullSnapshot): View {
  const { rules } = reading;
  const assessment = assessmentOf(state);
  const command = commands.findLast(({ number }) => number === pull.number);
  const refused = command?.answer === "granted" ? undefined : command;
  const detailsUrl = assessment && pageOf(assessment.id);
  const words = checkWords(state, { head: pull.head, rules, edit: facts.edit, command, reportUrl: detailsUrl });
  const conclusion = conclusionOf(state, rules.mode === "advisory");
  const buttons = pull.group ? [] : buttonsOf(state);
  const annotations = facts.edit?.problems ?? [];
  const about = { number: pull.number, base: reading.commits?.base };
  const renewal = commands.findLast(({ kind }) => kind === RENEWING)?.source;

  const live = state.kind === "running" ? state.assessment : undefined;
  const step = live ? stepOf(live) : 0;
  const said = live ? [live.id, live.stage, outageStepOf(live), refused?.source] : words;
  return {
    check: {
      key: keyOf({ said, step, conclusion, about, renewal }),
      about,
      conclusion,
      ...words,
      detailsUrl,
      annotations,
      buttons,
    },
    comment: {
      key: keyOf({ said, step: Math.floor(step / PROGRESS.stepsAComment), estimated: !!live?.progress.outlook }),
      body: words.summary,
    },
    speaks:
      state.kind !== "no-policy" &&
      (assessment !== undefined ||
        refused !== undefined ||
        ["accepted", "held", "needs-approval", "cancelled"].includes(state.kind)),
  };
}

/** For a state that is known without reading any commit. */
export function bareCheckOf(state: CheckState, { head }: Pick<Pull, "head">, rules = DEFAULT_PULL_RULES): Check {
  const words = checkWords(state, { head, rules });
  return plainCheckOf(words, conclusionOf(state, rules.mode === "advisory"));
}

export function plainCheckOf(words: CheckWords, conclusion: Conclusion | undefined, detailsUrl?: string): Check {
  return { key: keyOf(words), conclusion, ...words, detailsUrl, annotations: [], buttons: [] };
}
