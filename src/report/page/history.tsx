import { dot, lineY, rectY, ruleY } from "@observablehq/plot";
import type { ComponentChildren, JSX } from "preact";
import { DEFAULT_TARGET } from "../../domain/verdict.ts";
import type { Table } from "../document.ts";
import { count, dollars, number, passes, percent, roundPercent, shortSha, tokens } from "../figures.ts";
import type { RepositoryHistory } from "../page-data/history.ts";
import { Chart, Legend, SERIES_COLOURS } from "./chart.tsx";
import { Card, Explanation, Stat, Time } from "./prose.tsx";

const DAY_MS = 86_400_000;
const NONE = <p class="hint">None so far.</p>;

type Entry = RepositoryHistory["recent"][number];
type Point = RepositoryHistory["branch"][number];

export function HistoryPage({ history, served }: { history: RepositoryHistory; served: boolean }): JSX.Element {
  const { branch, flaky, spend, accepted, declines, recent } = history;
  const priced = branch.some((point) => point.usd !== undefined);
  const latest = branch.at(-1);
  const linked = (id: string | undefined, label: string): ComponentChildren =>
    served && id ? <a href={`../../assessments/${id}`}>{label}</a> : label;
  const entries = (list: Entry[], subject: (entry: Entry) => ComponentChildren): ComponentChildren[][] =>
    list.map((entry) => [
      <span key={entry.id} class={`dotted ${entry.status}`}>
        {linked(entry.id, entry.headline)}
      </span>,
      subject(entry),
      <Time key={entry.id} at={entry.startedAt} />,
      dollars(entry.usd),
    ]);
  return (
    <>
      <h1 class="title">History</h1>
      <dl class="stats">
        {latest && <Stat label="Latest pass rate" value={percent(latest.passRate)} note={labelOf(latest)} />}
        <Stat
          label="Spent"
          value={dollars(spend.reduce((sum, { usd }) => sum + usd, 0))}
          note={spend[0] && `since ${spend[0].day}`}
        />
        <Stat label="Accepted" value={number(accepted.length)} note="by a maintainer" />
        <Stat label="Slow declines" value={number(declines.length)} note="confirmed against the anchor" />
      </dl>
      {declines.length > 0 && (
        <Card title="Slow declines" hint="The default branch against its anchor.">
          <Rows titles={["Verdict", "Since the anchor", "When", "Spent"]} rows={entries(declines, rangeOf)} />
        </Card>
      )}
      {latest && (
        <div class="beside even">
          <Trend title="Pass rate" branch={branch} value="passRate" write={roundPercent} served={served} />
          {priced ? (
            <Trend title="Cost per task" branch={branch} value="usd" write={dollars} served={served} />
          ) : (
            <Trend title="Median tokens" branch={branch} value="tokens" write={tokens} served={served} />
          )}
        </div>
      )}
      <div class="beside even">
        <Card title="Flaky tasks" hint="How often a trial disagrees with most trials of the same commit.">
          {flaky.length > 0 ? <Explanation blocks={[flakyTable(flaky)]} /> : NONE}
        </Card>
        {spend.length > 0 && <SpendChart spend={spend} />}
      </div>
      <Card title="Accepted regressions">
        <Rows
          titles={["Verdict and reason", "Pull request", "By", "When"]}
          rows={accepted.map(({ assessment, headline, reason, pull, by, at }) => [
            <>
              {linked(assessment, headline ?? "Accepted")}
              <div class="hint">{reason}</div>
            </>,
            `#${pull}`,
            by,
            <Time key={at} at={at} />,
          ])}
        />
      </Card>
      <Card title="Assessments" hint={`The latest ${count(recent.length, "assessment")}.`}>
        <Rows titles={["Verdict", "Of", "When", "Spent"]} rows={entries(recent, originOf)} />
      </Card>
    </>
  );
}

function originOf({ pull, head }: Entry): ComponentChildren {
  return pull ? `#${pull}` : <code>{shortSha(head)}</code>;
}

/** As `git log` takes it, to list the commits that share the blame. */
function rangeOf({ base, head }: Entry): ComponentChildren {
  return <code>{`${shortSha(base)}..${shortSha(head)}`}</code>;
}

function flakyTable(flaky: RepositoryHistory["flaky"]): Table {
  return {
    kind: "table",
    columns: [{ title: "Task" }, { title: "Passed", numeric: true }, { title: "Disagree", numeric: true }],
    rows: flaky.map(({ task, target, passed, failed, flips }) => [
      [target === DEFAULT_TARGET ? task : `${task} (${target})`],
      [passes({ passed, failed, error: 0 })],
      [percent(flips)],
    ]),
  };
}

function labelOf({ target, commit }: Point): string {
  return `${target === DEFAULT_TARGET ? "" : `${target} `}at ${shortSha(commit)}`;
}

function Rows({ titles, rows }: { titles: string[]; rows: ComponentChildren[][] }): JSX.Element {
  if (rows.length === 0) return NONE;
  const look = (column: number): string | undefined => (column > 0 ? "number" : undefined);
  return (
    <table class="listing">
      <thead>
        <tr>
          {titles.map((title, column) => (
            <th key={title} class={look(column)}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells, row) => (
          <tr key={row}>
            {cells.map((cell, column) => (
              <td key={column} class={look(column)}>
                {cell}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface TrendProps {
  title: string;
  branch: Point[];
  value: "passRate" | "usd" | "tokens";
  write: (value: number) => string;
  served: boolean;
}

function Trend({ title, branch, value, write, served }: TrendProps): JSX.Element | null {
  const points = branch.filter((point) => point[value] !== undefined);
  if (points.length === 0) return null;
  const values = points.map((point) => point[value] ?? 0);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const targets = [...new Set(branch.map(({ target }) => target))];
  const place = { x: (point: Point) => new Date(point.at), y: value };
  const described = (point: Point): string => `${write(point[value] ?? 0)} ${labelOf(point)}`;
  return (
    <Card
      title={title}
      hint={served ? "Each measured commit of the default branch." : "Each commit that served as base."}
    >
      <Chart
        label={points.slice(-10).map(described).join(", ")}
        options={(width) => ({
          marginLeft: 60,
          marginBottom: 36,
          x: { type: "time", label: null, ticks: width / 110, inset: 8 },
          y: {
            label: null,
            grid: true,
            nice: true,
            ticks: 5,
            tickFormat: write,
            domain: value === "passRate" ? [Math.max(0, least - 0.15), Math.min(1, most + 0.05)] : [0, most * 1.1],
          },
          color: { domain: targets, range: SERIES_COLOURS },
          marks: [
            lineY(points, { ...place, z: "target", stroke: "target", strokeWidth: 2 }),
            dot(points, { ...place, fill: "target", r: 3, title: described, tip: true }),
          ],
        })}
      />
      {targets.length > 1 && <Legend names={targets} />}
    </Card>
  );
}

function SpendChart({ spend }: Pick<RepositoryHistory, "spend">): JSX.Element {
  const described = ({ day, usd }: RepositoryHistory["spend"][number]): string => `${day}: ${dollars(usd)}`;
  const last = Date.parse(spend.at(-1)?.day ?? "") + DAY_MS;
  const first = Math.min(Date.parse(spend[0]?.day ?? ""), last - 14 * DAY_MS);
  return (
    <Card title="Spend" hint="Paid to model providers each day (UTC).">
      <Chart
        label={spend.slice(-10).map(described).join(", ")}
        options={(width) => ({
          marginLeft: 58,
          marginBottom: 36,
          x: { type: "utc", label: null, domain: [new Date(first), new Date(last)], ticks: width / 110 },
          y: { label: null, grid: true, nice: true, ticks: 5, tickFormat: dollars },
          marks: [
            rectY(spend, {
              x: ({ day }) => new Date(day),
              y: "usd",
              interval: "day",
              fill: "var(--accent)",
              title: described,
              tip: true,
            }),
            ruleY([0]),
          ],
        })}
      />
    </Card>
  );
}
