import type { JSX } from "preact";
import type { ScorecardRow } from "../../domain/scorecard.ts";
import { MARK_LEGEND, type SideNames, scorecardCells } from "../scorecard.ts";
import { Card } from "./prose.tsx";

export function Scorecard(props: { rows: ScorecardRow[]; title?: string; sides?: SideNames }): JSX.Element | null {
  const { rows, title = "Scorecard", sides = { base: "Base", head: "Head" } } = props;
  if (rows.length === 0) return null;
  // Every estimate is on the axis. Only an interval that reaches past 200% is cut short.
  const extents = rows.flatMap((row) => [
    row.relative ?? 0,
    ...relativeBounds(row).map((bound) => Math.min(2, Math.abs(bound))),
  ]);
  // The axis ends at a multiple of 5%.
  const reach = Math.ceil(20 * Math.max(0.05, ...extents.map(Math.abs))) / 20;
  const edge = `${Math.round(reach * 100)}%`;
  return (
    <Card title={title} hint={MARK_LEGEND}>
      <table class="scorecard">
        <thead>
          <tr>
            <th>Metric</th>
            <th class="number">{sides.base}</th>
            <th class="number">{sides.head}</th>
            <th class="number">Change</th>
            <th class="number">Relative</th>
            <th class="drawn" aria-label="The relative change and its interval, drawn">
              <span>−{edge}</span>
              <span>0</span>
              <span>+{edge}</span>
            </th>
            <th class="number">95% interval</th>
            <th class="number">
              p <span class="mark" />
            </th>
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <MetricRow key={row.metric} row={row} sides={sides} reach={reach} />
          ))}
        </tbody>
      </table>
    </Card>
  );
}

function MetricRow({ row, sides, reach }: { row: ScorecardRow; sides: SideNames; reach: number }): JSX.Element {
  const cells = scorecardCells(row);
  // A narrow screen has no header row, so each cell carries its own label.
  const cell = (label: string, text: string, classes = "number"): JSX.Element => (
    <td class={classes} data-label={label}>
      {text}
    </td>
  );
  return (
    <tr class={row.mark && (row.mark.favourable ? "favourable" : "unfavourable")}>
      <th scope="row">{cells.metric}</th>
      {cell(sides.base, cells.base)}
      {cell(sides.head, cells.head)}
      {cell("Change", cells.change, "number marked")}
      {cell("Relative", cells.relative, "number marked")}
      <td class="drawn">
        <Whisker row={row} reach={reach} />
      </td>
      {cell("95% interval", cells.interval, "number interval")}
      <td class="number" data-label="p">
        {cells.p} <span class="mark marked">{cells.mark}</span>
      </td>
    </tr>
  );
}

/** The interval's ends as shares of base, which puts every metric on one axis. */
export function relativeBounds({ base, change, interval }: ScorecardRow): number[] {
  return base > 0 ? [(interval?.low ?? change) / base, (interval?.high ?? change) / base] : [];
}

function Whisker({ row, reach }: { row: ScorecardRow; reach: number }): JSX.Element {
  const at = (share: number): string => `${50 + 48 * Math.max(-1, Math.min(1, share / reach))}%`;
  const [low, high] = relativeBounds(row).map(at);
  return (
    <svg class="whisker" aria-hidden="true">
      <line class="zero" x1="50%" x2="50%" y1="0" y2="100%" />
      {low && <line class="range" x1={low} x2={high} y1="50%" y2="50%" />}
      {row.relative !== undefined && <circle cx={at(row.relative)} cy="50%" r="4" />}
    </svg>
  );
}
