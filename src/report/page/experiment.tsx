/** The page of an offline experiment. */
import { barX, dot, line, ruleX, ruleY, text } from "@observablehq/plot";
import type { JSX } from "preact";
import { type ArmFigures, CONTROL, type Experiment } from "../../domain/experiment.ts";
import { experimentFindings, experimentHeadline, experimentMethod, standingsTable } from "../commands/experiment.ts";
import { number, percent, roundPercent, signed, tokens } from "../figures.ts";
import { scorecardCells } from "../scorecard.ts";
import { Chart, Legend, SERIES_COLOURS, seriesColour } from "./chart.tsx";
import { Card, Explanation, Footnotes, PlainTable, words } from "./prose.tsx";
import { relativeBounds, Scorecard } from "./scorecard.tsx";

const SIDE_NAMES = { base: "Control", head: "Variant" };

export function ExperimentPage({ experiment }: { experiment: Experiment }): JSX.Element {
  const variants = experiment.arms.slice(1);
  return (
    <>
      <section class={`verdict ${experiment.stopped ? "inconclusive" : "running"}`} aria-label="Findings">
        <h1>{words(experimentHeadline(experiment))}</h1>
        <Explanation blocks={experimentFindings(experiment)} />
      </section>
      <Frontier experiment={experiment} />
      <Changes variants={variants} />
      <Card title="Variants">
        <PlainTable table={standingsTable(experiment)} />
      </Card>
      {variants.map(({ name, scorecard }) => (
        <Scorecard key={name} title={`${name} against the control`} rows={scorecard} sides={SIDE_NAMES} />
      ))}
      <Footnotes notes={[experimentMethod(experiment)]} />
    </>
  );
}

function Changes({ variants }: { variants: ArmFigures[] }): JSX.Element | null {
  const bars = variants.flatMap(({ name, scorecard }) =>
    scorecard.flatMap((row) => {
      if (row.relative === undefined) return [];
      const [low, high] = relativeBounds(row);
      const { metric, relative, mark, p } = scorecardCells(row);
      const title = `${name}\n${metric}: ${relative}, p ${p} ${mark}`;
      return { name, metric, change: row.relative, low, high, opacity: mark ? 1 : 0.4, title };
    }),
  );
  if (bars.length === 0) return null;
  const names = variants.map(({ name }) => name);
  const metrics = [...new Set(bars.map(({ metric }) => metric))];
  const place = { fy: "metric", y: "name" };
  return (
    <Card title="Changes against the control" hint="With 95% intervals. A pale bar could be chance.">
      <Legend names={names} />
      <Chart
        label="Each variant's relative change in each metric. The scorecards below have the same figures."
        options={(width) => ({
          height: 40 + metrics.length * (names.length * 13 + 18),
          marginLeft: 140,
          marginRight: 10,
          x: { grid: true, nice: true, ticks: width / 130, tickFormat: (share) => signed(share, roundPercent) },
          y: { axis: null, domain: names, padding: 0.15 },
          fy: { label: null, domain: metrics, axis: "left", padding: 0.2 },
          color: { domain: names, range: SERIES_COLOURS },
          marks: [
            barX(bars, { ...place, x: "change", fill: "name", fillOpacity: "opacity", title: "title", tip: true }),
            ruleY(bars, { ...place, x1: "low", x2: "high", stroke: "var(--ink)" }),
            ruleX([0]),
          ],
          opacity: { type: "identity" },
        })}
      />
    </Card>
  );
}

function Frontier({ experiment: { arms, plateaus, tasks } }: { experiment: Experiment }): JSX.Element | null {
  const points = arms.flatMap(({ name, effort, standing }) => {
    if (standing?.tokens === undefined) return [];
    const { tokens: used, passRate, frontier } = standing;
    const label = name === CONTROL && effort ? `${effort.level} (${name})` : (effort?.level ?? name);
    const title = `${name}\n${percent(passRate)} for ${tokens(used)} tokens per task`;
    const resolved = passRate * tasks;
    return { name, label, title, used, resolved, frontier, series: effort?.series, rank: effort?.rank };
  });
  if (points.length < 2) return null;
  const series = [...new Set(points.flatMap((point) => point.series ?? []))];
  const colour = (point: { series?: string }): string | undefined =>
    point.series ? seriesColour(series.indexOf(point.series)) : "var(--ink)";
  const plateauPoints = points.filter(({ name }) => plateaus.some(({ arm, beyond }) => beyond && arm === name));
  const onFrontier = points.filter(({ frontier }) => frontier);
  const inSeries = points.filter((point) => point.series);
  const yLabel = `Tasks resolved, of ${number(tasks)}`;
  const place = { x: "used", y: "resolved" };
  const ring =
    plateauPoints.length > 0 ? " A ring marks the effort past which more thinking is not shown to help." : "";
  return (
    <Card title="Tasks resolved against tokens" hint={`The broad line is the frontier.${ring}`}>
      <Legend names={series} />
      <Chart
        label={points.map(({ title }) => title).join("; ")}
        options={(width) => ({
          height: 360,
          marginTop: 30,
          marginBottom: 40,
          x: { label: "Tokens per task", labelArrow: false, inset: 45, ticks: width / 120, tickFormat: tokens },
          y: { label: yLabel, labelArrow: false, inset: 24, grid: true, ticks: 6, tickFormat: number },
          color: { type: "identity" },
          marks: [
            line(onFrontier, { ...place, sort: "used", stroke: "var(--good)", strokeWidth: 10, strokeOpacity: 0.22 }),
            line(inSeries, { ...place, z: "series", sort: "rank", stroke: colour }),
            dot(plateauPoints, { ...place, r: 10, stroke: colour, strokeWidth: 2 }),
            dot(points, { ...place, r: 4.5, fill: colour, title: "title", tip: true }),
            text(points, { ...place, text: "label", dy: -18, fill: colour, stroke: "var(--card)", strokeWidth: 4 }),
          ],
        })}
      />
    </Card>
  );
}
