/** The parts of a message about a verdict. Each output puts the same parts together in its own way. */
import type { ScorecardRow } from "../../domain/scorecard.ts";
import {
  DEFAULT_TARGET,
  type Finding,
  type PassRate,
  type Tally,
  type TaskFigures,
  type Verdict,
  type VerdictKind,
} from "../../domain/verdict.ts";
import { MISS_RATE } from "../../gate/risks.ts";
import { type Block, code, joined, type Line, line, paragraph, type Table } from "../document.ts";
import { count, number, passes, percent, points, roundPercent, span, spend } from "../figures.ts";
import { changeOf } from "../page-data/grid.ts";
import { type SideNames, scorecardBlocks } from "../scorecard.ts";
import { type Reader, type ReasonWording, wordingOf } from "./reasons.ts";

type Target = Verdict["targets"][number];

const MAX_TASKS = 5;
const MAX_CATEGORIES = 10;
const MAX_DIFFERENCES = 5;

const VERDICT_NAMES: Record<VerdictKind, string> = {
  pass: "Pass",
  regression: "Regression",
  tradeoff: "Tradeoff",
  inconclusive: "Inconclusive",
  error: "Error",
};

export function worstTarget({ targets: [worst] }: Verdict): Target {
  if (!worst) throw new Error("A verdict has at least one target.");
  return worst;
}

function wordings(finding: Finding, reader: Reader): ReasonWording[] {
  return finding.reasons.map((reason) => wordingOf(reason, { finding, reader }));
}

/** What decided one target, with whatever in its rows would otherwise seem to contradict that. */
function gistOf(finding: Finding): string {
  const gist = wordings(finding, "pull")[0]?.gist ?? "see the report";
  const broken = finding.tasks.filter((task) => task.movement === "broken").length;
  if (finding.verdict === "tradeoff") return `more tasks pass, but ${gist}`;
  if (finding.verdict !== "pass") return gist;
  if (broken > 0) return `${gist}, but ${count(broken, "task")} broke`;
  const unexercised = finding.reasons.slice(1).some((reason) => reason.kind === "change-not-exercised");
  return unexercised ? `${gist}, but the suite never exercised this change` : gist;
}

export function verdictHeadline(verdict: Verdict): Line {
  const { targets } = verdict;
  const name = VERDICT_NAMES[verdict.verdict];
  const worst = worstTarget(verdict);
  if (targets.length === 1 && worst.name === DEFAULT_TARGET) return [`${name}: ${gistOf(worst)}`];
  if (targets.length === 1 || verdict.verdict !== "pass") return line`${name} in ${code(worst.name)}: ${gistOf(worst)}`;
  const broken = targets.flatMap(({ tasks }) => tasks).filter((task) => task.movement === "broken").length;
  return [`${name}: all ${targets.length} targets pass${broken > 0 ? `, but ${count(broken, "task")} broke` : ""}`];
}

/** Absent where nothing needs doing. */
export function verdictNextStep(verdict: Verdict, reader: Reader): Line | undefined {
  if (verdict.verdict === "pass") return undefined;
  const worst = worstTarget(verdict);
  // More budget is no use while the operator's cap holds.
  const capped = worst.verdict === "inconclusive" ? worst.reasons.findIndex(({ kind }) => kind === "operator-cap") : -1;
  const all = wordings(worst, reader);
  return (all[capped] ?? all.find(({ next }) => next))?.next ?? ["Read the full report."];
}

/** Every target's reasons, with their evidence. What several targets share is said once. */
export function reasonBlocks({ targets }: Verdict, reader: Reader): Block[] {
  const said = new Map<string, { wording: ReasonWording; of: Line[] }>();
  for (const target of targets)
    for (const wording of wordings(target, reader)) {
      const key = JSON.stringify([wording.detail, wording.evidence]);
      said.set(key, { wording, of: [...(said.get(key)?.of ?? []), [code(target.name)]] });
    }
  return [...said.values()].flatMap(({ wording: { detail, evidence }, of }) => {
    const scope = of.length < targets.length ? line`In ${joined(of, ", ")}:` : undefined;
    return [...(detail || (evidence && scope) ? [paragraph(scope, detail)] : []), ...(evidence ? [evidence] : [])];
  });
}

function passRateSentence({ base, head, change, interval, tolerance }: PassRate): Line {
  return line`The pass rate went from ${percent(base)} to ${percent(head)}: ${{ strong: `${points(change)} points` }} (95% interval ${span(interval)}), against a tolerance of ${number(tolerance)}.`;
}

/** The change in pass rate: a sentence for one target, a table for several. */
export function changeBlocks({ targets }: Verdict): Block[] {
  if (targets.length === 1)
    return targets.flatMap(({ passRate }) => (passRate ? [paragraph(passRateSentence(passRate))] : []));
  const figures = ["Base", "Head", "Points", "95% interval", "Tolerance"];
  const cellsOf = (rate: PassRate): string[] => [
    percent(rate.base),
    percent(rate.head),
    points(rate.change),
    span(rate.interval),
    number(rate.tolerance),
  ];
  return [
    {
      kind: "table",
      columns: [{ title: "Target" }, { title: "Verdict" }, ...figures.map((title) => ({ title, numeric: true }))],
      rows: targets.map((target) => [
        [code(target.name)],
        [`${VERDICT_NAMES[target.verdict]}: ${gistOf(target)}`],
        ...(target.passRate ? cellsOf(target.passRate) : figures.map(() => "–")).map((cell) => [cell]),
      ]),
    },
  ];
}

export const MOVEMENTS = ["broken", "worse", "error", "better", "unchanged"] as const;

function taskCounts(tasks: Finding["tasks"]): Line {
  const [broken = 0, worse = 0, error = 0, better = 0, unchanged = 0] = MOVEMENTS.map(
    (movement) => tasks.filter((task) => task.movement === movement).length,
  );
  const ofWhich = broken > 0 ? ` (${number(broken)} broken)` : "";
  const unseen = tasks.filter((task) => task.movement === "unchanged" && changeOf(task) === undefined).length;
  const rest = unseen > 0 ? `, ${number(unseen)} not compared` : "";
  return [
    `Tasks: ${number(broken + worse)} worse${ofWhich}, ${number(better)} better, ${number(unchanged - unseen)} unchanged, ${number(error)} in error${rest}.`,
  ];
}

/** A query rather than a fragment, since only a query survives the way through GitHub's sign-in. */
export function taskQuery(target: string, task: string): string {
  return `?${new URLSearchParams(target === DEFAULT_TARGET ? { task } : { target, task })}`;
}

/** The counts of tasks, and the few that changed most. */
export function taskBlocks(verdict: Verdict, reportUrl?: string): Block[] {
  const tasks = verdict.targets.flatMap(({ name, tasks }) => tasks.map((task) => ({ ...task, target: name })));
  if (tasks.length === 0) return [];
  const size = (task: TaskFigures): number => Math.abs(changeOf(task) ?? 0);
  const changed = tasks
    .filter((task) => task.movement !== "unchanged")
    .sort((a, b) => MOVEMENTS.indexOf(a.movement) - MOVEMENTS.indexOf(b.movement) || size(b) - size(a));
  const chance = verdict.verdict === "pass" && tasks.some((task) => task.movement === "worse");
  const counts = paragraph(taskCounts(tasks), chance ? ["One task's few trials can differ by chance."] : undefined);
  if (changed.length === 0) return [counts];
  const several = verdict.targets.length > 1;
  const title = changed.length > MAX_TASKS ? `Task (${MAX_TASKS} of ${number(changed.length)})` : "Task";
  return [
    counts,
    {
      kind: "table",
      columns: [
        { title },
        { title: "Change" },
        ...["Base", "Head"].map((side) => ({ title: `${side} passed`, numeric: true })),
      ],
      rows: changed
        .slice(0, MAX_TASKS)
        .map(({ name, target, movement, base, head }) => [
          line`${code(name, reportUrl && reportUrl + taskQuery(target, name))}${several ? line` in ${code(target)}` : ""}`,
          [movement],
          [passes(base)],
          [passes(head)],
        ]),
    },
  ];
}

/** Each target's scorecard, the categories that moved, and what first differed from base's recordings. */
export function figureBlocks({ targets }: Verdict, sides?: SideNames): Block[] {
  return targets.flatMap((target) => {
    const blocks = [
      ...scorecardBlocks(target.scorecard, sides),
      ...categoryBlocks(target),
      ...differenceBlocks(target),
    ];
    return targets.length > 1 && blocks.length > 0
      ? [paragraph(line`Target ${code(target.name)}:`), ...blocks]
      : blocks;
  });
}

function categoryBlocks({ categories }: Finding): Block[] {
  const moved = categoryTable(categories.filter(({ base, head }) => percent(base) !== percent(head)));
  return categories.length > 1 && moved.rows.length > 0
    ? [{ ...moved, rows: moved.rows.slice(0, MAX_CATEGORIES) }]
    : [];
}

/** Worst first. */
export function categoryTable(categories: Finding["categories"]): Table {
  return {
    kind: "table",
    columns: [{ title: "Category" }, ...["Tasks", "Base", "Head", "Points"].map((title) => ({ title, numeric: true }))],
    rows: categories
      .toSorted((a, b) => a.head - a.base - (b.head - b.base))
      .map(({ name, tasks, base, head }) => [
        [code(name)],
        ...[number(tasks), percent(base), percent(head), points((head - base) * 100)].map((cell) => [cell]),
      ]),
  };
}

function differenceBlocks({ tasks }: Finding): Block[] {
  const items = tasks.flatMap(({ name, difference }) => (difference ? [line`${code(name)}: ${code(difference)}`] : []));
  if (items.length === 0) return [];
  return [
    paragraph([`Head parted from base's recording in ${count(items.length, "task")}. What first differed:`]),
    { kind: "list", items: items.slice(0, MAX_DIFFERENCES) },
  ];
}

/** A model with no known price has tokens in its scorecard and no cost, and is charged at an assumed price. */
export function isPriceAssumed(scorecards: readonly { scorecard?: ScorecardRow[] }[]): boolean {
  return scorecards.some(
    ({ scorecard = [] }) =>
      scorecard.some(({ unit }) => unit === "tokens") && !scorecard.some(({ unit }) => unit === "usd"),
  );
}

export function spendSentence(tally: Tally & Partial<Pick<Verdict, "targets">>, reader: Reader): Line {
  const { trials, spend: paid, judgeSpend, saved, targets = [] } = tally;
  const errors = `${number(trials.errors)} in error`;
  if (reader === "judge") return [`Trials: ${number(trials.run + trials.stored)} recorded, ${errors}.`];
  const sentences = [
    `Trials: ${number(trials.run)} run, ${number(trials.stored)} stored, ${errors}.`,
    paid.tokens > 0 && `Spent ${spend(paid)}${isPriceAssumed(targets) ? ", at an assumed price" : ""}.`,
    judgeSpend?.tokens && `The judge model spent ${spend(judgeSpend)} more.`,
    saved?.tokens && `Replay saved ${spend(saved)}.`,
  ];
  return [sentences.filter(Boolean).join(" ")];
}

/** Absent where the gate had no trials to weigh. */
export function methodSentence({ targets }: Verdict): Line | undefined {
  const weighed = targets.filter((target) => target.passRate);
  const [first] = weighed;
  if (!first) return undefined;
  const design =
    first.method.design === "sequential"
      ? "a sequential test, paired by task, whose interval allows for stopping early"
      : "a test on a fixed set of trials, paired by task";
  const rate = `at most ${roundPercent(first.method.falseBlockRate)} of the time${targets.length > 1 ? " by each target" : ""}`;
  const errors = (side: "base" | "head"): number => weighed.reduce((sum, target) => sum + target.errors[side], 0);
  const left =
    errors("base") + errors("head") > 0
      ? ` Errors count neither way: ${errors("base")} on base, ${errors("head")} on head.`
      : "";
  return [
    `Method: ${design}. Tasks weigh equally. A change that does nothing is blocked ${rate}, and a drop as large as the tolerance passes at most ${roundPercent(MISS_RATE)} of the time.${left}`,
  ];
}
