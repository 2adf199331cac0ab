/** What is said of an offline experiment. */
import { CONTROL, type Experiment, type Plateau } from "../../domain/experiment.ts";
import type { ScorecardRow } from "../../domain/scorecard.ts";
import type { Reason } from "../../domain/verdict.ts";
import { type Block, code, type Line, line, log, names, paragraph, type Table } from "../document.ts";
import { count, difference, dollars, number, percent, signed, span, spend, tokens } from "../figures.ts";
import { scorecardBlocks } from "../scorecard.ts";
import { isPriceAssumed } from "../verdict/finding.ts";
import { likelyMend } from "../verdict/reasons.ts";
import { toText } from "../verdict/terminal.ts";

/** Such as "`a` and `b` resolve more tasks than the control". Absent where no variant is shown to. */
function resolving({ arms }: Experiment, amount: "more" | "fewer"): Line | undefined {
  const shown = (row: ScorecardRow): boolean =>
    row.metric === "pass-rate" && row.mark?.favourable === (amount === "more");
  const some = arms.filter(({ scorecard }) => scorecard.some(shown)).map(({ name }) => name);
  if (some.length === 0) return undefined;
  return line`${names(some)} ${some.length === 1 ? "resolves" : "resolve"} ${amount} tasks than the control`;
}

export function experimentHeadline(experiment: Experiment): Line {
  const none =
    experiment.tasks === 0
      ? "No task has a result from every variant"
      : "No variant is shown to resolve more tasks than the control";
  return line`${resolving(experiment, "more") ?? none}${experiment.stopped ? " (unfinished)" : ""}`;
}

/** Why it is unfinished and what to do, the frontier, and where effort stops paying. */
export function experimentFindings(experiment: Experiment): Block[] {
  const worse = resolving(experiment, "fewer");
  const frontier = experiment.arms.filter(({ standing }) => standing?.frontier).map(({ name }) => name);
  return [
    ...unfinished(experiment),
    ...(worse ? [paragraph(line`${worse}.`)] : []),
    ...(frontier.length > 0
      ? [
          paragraph(
            line`On the frontier, where nothing else resolves as many tasks for fewer tokens: ${names(frontier)}.`,
          ),
        ]
      : []),
    ...experiment.plateaus.map((plateau) => paragraph(plateauSentence(plateau))),
  ];
}

function unfinished({ stopped, trials }: Experiment): Block[] {
  if (!stopped) return [];
  const sofar = `${number(trials.graded)} of ${count(trials.planned, "trial")} have a result.`;
  const again = "run the same command again to go on from there.";
  if (stopped.by === "errors")
    return [
      paragraph([`${sofar} Others ended in errors that were not the agent's. Mend the cause, and ${again}`]),
      ...(stopped.fault ? [log(stopped.fault.message)] : []),
    ];
  const mends: Record<typeof stopped.by, Line> = {
    usd: line`The dollars ran out. Raise ${code("--usd")}, and`,
    trials: line`The trials ran out. Raise ${code("budget.trials")} in the policy, and`,
    minutes: line`${code("budget.minutes")} ran out;`,
    interruption: ["It was interrupted;"],
  };
  return [paragraph([sofar], mends[stopped.by], [again])];
}

function plateauSentence({ series, level, beyond }: Plateau): Line {
  if (!beyond) return line`For ${code(series)}, more thinking pays all the way to ${code(level)}.`;
  const write = (share: number): string => difference(share, "share");
  const interval = beyond.interval ? ` (95% interval ${span(beyond.interval, write)})` : "";
  const price = beyond.moreTokens === undefined ? "" : ` and tokens by ${signed(beyond.moreTokens, percent)}`;
  return line`For ${code(series)}, more thinking is not shown to pay past ${code(level)}: ${code(beyond.level)} changes the pass rate by ${write(beyond.change)} points${interval}${price}.`;
}

export function standingsTable({ arms }: Experiment): Table {
  const figure = (value: number | undefined, write: (value: number) => string): Line => [
    value === undefined ? "–" : write(value),
  ];
  const titles = ["Pass rate", "Tokens per task", "Cost per task", "Trials", "Errors"];
  return {
    kind: "table",
    columns: [{ title: "Variant" }, ...titles.map((title) => ({ title, numeric: true }))],
    rows: arms.map(({ name, standing, trials, errors }) => [
      [code(name)],
      figure(standing?.passRate, percent),
      figure(standing?.tokens, tokens),
      figure(standing?.usd, dollars),
      [number(trials)],
      [number(errors)],
    ]),
  };
}

export function experimentMethod({ arms, tasks, repeats, trials, spend: paid }: Experiment): Line {
  const corrected =
    arms.length > 2
      ? ` Each p-value and interval is corrected for ${arms.length - 1} comparisons with the control (Bonferroni).`
      : "";
  const spent =
    paid.tokens > 0 ? ` Spent ${spend(paid)} in all${isPriceAssumed(arms) ? ", at an assumed price" : ""}.` : "";
  return [
    `Method: ${count(tasks, "task")}, up to ${count(repeats, "trial")} of each for every variant, interleaved. Tasks weigh equally.${corrected} This run added ${count(trials.run, "trial")}.${spent}`,
  ];
}

export function experimentText(experiment: Experiment): string {
  const scorecards = experiment.arms.filter(({ scorecard }) => scorecard.length > 0);
  return toText([
    ...scorecards.flatMap(({ name, scorecard }) => [
      paragraph(line`${code(name)} against the control:`),
      ...scorecardBlocks(scorecard, { base: CONTROL, head: "variant" }),
    ]),
    standingsTable(experiment),
    paragraph(experimentMethod(experiment)),
    { kind: "heading", line: line`${experimentHeadline(experiment)}.` },
    ...experimentFindings(experiment),
  ]);
}

export function experimentProgress({ planned, graded }: Experiment["trials"]): string {
  return `Benchmarking: ${number(graded)} of ${count(planned, "trial")}`;
}

export function armDidNotBuild(name: string, output: string): string {
  return toText([paragraph(line`${code(name)} does not build, so no trial was run. The end of its log:`), log(output)]);
}

export function armDidNotStart(
  name: string,
  { output, exitCode, model }: Extract<Reason, { kind: "agent-did-not-start" }>,
): string {
  return toText([
    paragraph(
      line`The agent of ${code(name)} never called the model, so the experiment was stopped. The end of its output:`,
    ),
    log(output),
    paragraph(likelyMend(output, exitCode, model)),
  ]);
}
