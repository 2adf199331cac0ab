/** The scorecard's one rendering, for the gate, offline experiments and live ones. */
import type { ScorecardRow } from "../domain/scorecard.ts";
import type { Side } from "../domain/trial.ts";
import { type Block, blocksOf, code, numeric, table } from "./document.ts";
import { difference, meanScore, orDash, percent, pValue, signed, span, WRITERS } from "./figures.ts";

export type SideNames = Record<Side, string>;

const LABELS: Record<string, string> = {
  cost: "Cost per task",
  "first-edit": "Time to first edit",
  "survival-10m": "10-minute survival",
  "survival-commit": "Commit survival",
};

/** `tokens-p95` reads "Tokens, p95", so that a new metric needs no entry here unless its name is unclear. */
export function metricLabel(metric: string): string {
  const [, stem = metric, statistic] = /^(.*)-(p\d+|mean)$/.exec(metric) ?? [];
  const label = LABELS[stem] ?? stem.replaceAll("-", " ").replace(/^./, (first) => first.toUpperCase());
  return statistic ? `${label}, ${statistic}` : label;
}

export const MARK_LEGEND = "✓ favourable and ✗ unfavourable at p < 0.05; doubled at p < 0.001.";

/** A row's cells as text. */
export function scorecardCells(row: ScorecardRow): Record<(typeof COLUMNS)[number], string> {
  const { unit, mark } = row;
  const write = row.metric === "mean-score" ? meanScore : WRITERS[unit];
  return {
    metric: metricLabel(row.metric),
    base: write(row.base),
    head: write(row.head),
    change: `${difference(row.change, unit)}${unit === "share" ? " pts" : ""}`,
    relative: orDash(row.relative, (share) => signed(share, percent)),
    interval: orDash(row.interval, (interval) => span(interval, (bound) => difference(bound, unit))),
    p: orDash(row.pValue, pValue),
    mark: mark ? (mark.favourable ? "✓" : "✗").repeat(mark.strong ? 2 : 1) : "",
  };
}

const COLUMNS = ["metric", "base", "head", "change", "relative", "interval", "p", "mark"] as const;

/** The table and its legend. With no `sides`, the columns are Base and Head. */
export function scorecardBlocks(rows: readonly ScorecardRow[], sides?: SideNames): Block[] {
  if (rows.length === 0) return [];
  const [base, head] = sides ? [code(sides.base), code(sides.head)] : ["Base", "Head"];
  const columns = ["Metric", ...numeric(base, head, "Change", "Relative", "95% interval", "p"), ""];
  const body = rows.map(scorecardCells).map((cells) => COLUMNS.map((column) => cells[column]));
  return blocksOf(table(columns, body), rows.some((row) => row.mark) && { kind: "small", line: [MARK_LEGEND] });
}
