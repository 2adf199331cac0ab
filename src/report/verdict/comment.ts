import type { Assessment } from "../../domain/assessment.ts";
import type { Published } from "../../domain/policy/publish.ts";
import type { Verdict, VerdictKind } from "../../domain/verdict.ts";
import { type Block, code, joined, type Line, line, paragraph, plainText } from "../document.ts";
import { shortSha } from "../figures.ts";
import { toMarkdown } from "../markdown.ts";
import {
  changeBlocks,
  figureBlocks,
  methodSentence,
  reasonBlocks,
  spendSentence,
  taskBlocks,
  verdictHeadline,
  verdictNextStep,
} from "./finding.ts";
import { changeSoFar, outageBlocks, outlookBlocks, progressHeadline } from "./progress.ts";
import type { Reader } from "./reasons.ts";

export interface CommentOptions {
  /** The assessment's page. Without it nothing is linked. */
  reportUrl?: string;
  acceptance?: { by: string; reason?: string };
  /** The policy's `mode` is `advisory`. */
  advisory?: boolean;
  /** Default: `pull`. A job summary's is `compare`. */
  reader?: Reader;
  /** Said under the headline, such as that the exam changes after the merge. */
  notes?: Line[];
  /** Something besides the verdict that blocks the merge, with its own next step. */
  hold?: { why: Line; next: Line };
}

const ICONS: Record<VerdictKind, string> = {
  pass: "✅",
  regression: "❌",
  tradeoff: "⚖️",
  inconclusive: "❔",
  error: "⚠️",
};

/** The PR's comment, which also serves as a check's summary and a job summary. */
export function commentBody(assessment: Assessment, options: CommentOptions = {}): string {
  const { verdict } = assessment;
  const next = nextStep(assessment, options);
  return toMarkdown([
    { kind: "heading", line: line`${iconOf(assessment, options)} ${headlineOf(assessment, options)}` },
    ...[standing(assessment, options), ...(options.notes ?? [])].flatMap((note) => (note ? [paragraph(note)] : [])),
    ...(verdict ? findings(verdict, options) : underWay(assessment)),
    ...(next ? [paragraph([{ strong: "Next:" }], next)] : []),
    ...(verdict ? collapsed(verdict, options) : []),
    smallPrint(assessment, options),
  ]);
}

/** The comment's first line as plain text, for a check's title. */
export function headline(assessment: Assessment, options: CommentOptions = {}): string {
  return plainText(headlineOf(assessment, options));
}

/** Absent where nothing needs doing. */
export function nextStep({ stage, verdict }: Assessment, options: CommentOptions = {}): Line | undefined {
  const { acceptance, advisory, hold, reader = "pull" } = options;
  if (acceptance) return undefined;
  if (stage === "cancelled") {
    const again = reader === "pull" ? line`Comment ${code("/benchgate run")}` : line`Run ${code("benchgate compare")}`;
    return line`${again} to start again. Finished trials are kept.`;
  }
  const mend = verdict && verdictNextStep(verdict, reader);
  if (!mend) return hold?.next;
  if (reader !== "pull" || advisory) return mend;
  return line`${mend} To merge as it is, a maintainer can comment ${code("/benchgate accept <reason>")}.`;
}

/** Whether the reader must act. */
export function standing({ stage, verdict }: Assessment, options: CommentOptions): Line | undefined {
  const { acceptance, advisory, hold, reader = "pull" } = options;
  if (acceptance) {
    const why = acceptance.reason ? line`: ${code(acceptance.reason)}` : "";
    return line`${{ strong: "Nothing to do." }} ${code(acceptance.by)} accepted this commit${why}. A new push ends that.`;
  }
  const running = !verdict && stage !== "cancelled";
  if (reader !== "pull") return undefined;
  if (running) return joined([line`${{ strong: "No verdict yet." }}`, hold?.why], " ");
  if (verdict?.verdict === "pass" && !hold) return [{ strong: "Nothing to do." }];
  const effect = advisory ? "This does not block the merge: the policy is advisory." : "The merge is blocked.";
  return joined([[{ strong: effect }], hold?.why], " ");
}

export function headlineOf(assessment: Assessment, { acceptance, hold }: CommentOptions): Line {
  const { verdict } = assessment;
  if (!verdict) return [acceptance ? "Accepted with no verdict" : progressHeadline(assessment)];
  if (acceptance && verdict.verdict !== "pass") return line`Accepted. ${verdictHeadline(verdict)}`;
  const held = hold && !acceptance && verdict.verdict === "pass";
  return held ? line`Needs a maintainer. ${verdictHeadline(verdict)}` : verdictHeadline(verdict);
}

function iconOf({ stage, verdict }: Assessment, { acceptance, hold }: CommentOptions): string {
  if (acceptance && verdict?.verdict !== "pass") return "☑️";
  if (!verdict) return stage === "cancelled" ? "⏹️" : "⏳";
  return hold && !acceptance && verdict.verdict === "pass" ? "✋" : ICONS[verdict.verdict];
}

function findings(verdict: Verdict, { reader = "pull", reportUrl }: CommentOptions): Block[] {
  return [...reasonBlocks(verdict, reader), ...changeBlocks(verdict), ...taskBlocks(verdict, reportUrl)];
}

export function underWay(assessment: Assessment): Block[] {
  if (assessment.stage === "cancelled") return [];
  const change = changeSoFar(assessment);
  const { outage } = assessment.progress;
  return [
    ...(outage ? outageBlocks(outage) : []),
    ...(change ? [paragraph([`The pass rate has moved by ${change}.`])] : []),
    ...outlookBlocks(assessment),
  ];
}

function collapsed(verdict: Verdict, { reader = "pull" }: CommentOptions): Block[] {
  if (verdict.trials.run + verdict.trials.stored + verdict.trials.errors === 0) return [];
  const method = methodSentence(verdict);
  const blocks = [
    ...figureBlocks(verdict),
    paragraph(spendSentence(verdict, reader)),
    ...(method ? [paragraph(method)] : []),
  ];
  return [{ kind: "details", summary: "Scorecard, spend and method", blocks }];
}

export function installLine({ name, version, registry }: Published): string {
  const elsewhere = /^https:\/\/registry\.npmjs\.org\/?$/.test(registry) ? "" : ` --registry ${registry}`;
  return `npm install ${name}@${version}${elsewhere}`;
}

function smallPrint({ base, head, published }: Assessment, { reportUrl }: CommentOptions): Block {
  const parts: (Line | undefined)[] = [
    line`Head ${code(shortSha(head))} against base ${code(shortSha(base))}`,
    ...published.map((each) => [code(installLine(each))]),
    reportUrl ? [{ link: "Full report", href: reportUrl }] : undefined,
  ];
  return { kind: "small", line: joined(parts, " · ") };
}
