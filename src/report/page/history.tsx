/** The page of a repository's history. */
import { dot, lineY, rectY, ruleY } from "@observablehq/plot";
import type { ComponentChildren, JSX } from "preact";
import { DEFAULT_TARGET } from "../../domain/verdict.ts";
import { DAY_MS } from "../../util/time.ts";
import { numeric, type Table, table } from "../document.ts";
import { count, dollars, number, passes, percent, roundPercent, shortSha, tokens } from "../figures.ts";
import type { HistoryEntry, RepositoryHistory } from "../page-data/history.ts";
import { Chart, Legend, SERIES_COLOURS } from "./chart.tsx";
import { Card, DataTable, PlainTable, Stat, Time } from "./prose.tsx";

const NONE = <p class="hint">None so far.</p>;

type Point = RepositoryHistory["branch"][number];

export function HistoryPage({ history, served }: { history: RepositoryHistory; served: boolean }): JSX.Element {
  const { branch, flaky, spend, accepted, declines, recent } = history;
  const priced = branch.some((point) => point.usd !== undefined);
  const latest = branch.at(-1);
  const linked = (id: string | undefined, label: string): ComponentChildren =>
    served && id ? <a href={`../../assessments/${id}`}>{label}</a> : label;
  const entries = (list: HistoryEntry[], subject: (entry: HistoryEntry) => ComponentChildren): ComponentChildren[][] =>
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
          <Trend branch={branch} value="passRate" served={served} />
          <Trend branch={branch} value={priced ? "usd" : "tokens"} served={served} />
        </div>
      )}
      <div class="beside even">
        <Card title="Flaky tasks" hint="How often a trial disagrees with most trials of the same commit.">
          {flaky.length > 0 ? <PlainTable table={flakyTable(flaky)} /> : NONE}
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

function originOf({ pull, head }: HistoryEntry): ComponentChildren {
  return pull ? `#${pull}` : <code>{shortSha(head)}</code>;
}

/** In the form that `git log` takes, to list the commits that may have caused a decline. */
function rangeOf({ base, head }: HistoryEntry): ComponentChildren {
  return <code>{`${shortSha(base)}..${shortSha(head)}`}</code>;
}

function flakyTable(flaky: RepositoryHistory["flaky"]): Table {
  const rows = flaky.map(({ task, target, passed, failed, flips }) => [
    target === DEFAULT_TARGET ? task : `${task} (${target})`,
    passes({ passed, failed, error: 0 }),
    percent(flips),
  ]);
  return table(["Task", ...numeric("Passed", "Disagree")], rows);
}

function labelOf({ target, commit }: Point): string {
  return `${target === DEFAULT_TARGET ? "" : `${target} `}at ${shortSha(commit)}`;
}

function Rows({ titles, rows }: { titles: string[]; rows: ComponentChildren[][] }): JSX.Element {
  if (rows.length === 0) return NONE;
  return <DataTable class="listing" columns={titles.map((title, at) => ({ title, numeric: at > 0 }))} rows={rows} />;
}

const TRENDS = {
  passRate: { title: "Pass rate", write: roundPercent },
  usd: { title: "Cost per task", write: dollars },
  tokens: { title: "Median tokens", write: tokens },
};

function Trend(props: { branch: Point[]; value: keyof typeof TRENDS; served: boolean }): JSX.Element | null {
  const { branch, value, served } = props;
  const { title, write } = TRENDS[value];
  const points = branch.filter((point) => point[value] !== undefined);
  if (points.length === 0) return null;
  const values = points.map((point) => point[value] ?? 0);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const domain = value === "passRate" ? [Math.max(0, least - 0.15), Math.min(1, most + 0.05)] : [0, most * 1.1];
  const hint = served ? "Each measured commit of the default branch." : "Each commit that served as base.";
  const targets = [...new Set(branch.map(({ target }) => target))];
  const place = { x: (point: Point) => new Date(point.at), y: value };
  const described = (point: Point): string => `${write(point[value] ?? 0)} ${labelOf(point)}`;
  return (
    <Card title={title} hint={hint}>
      <Chart
        label={points.slice(-10).map(described).join(", ")}
        options={(width) => ({
          marginLeft: 60,
          marginBottom: 36,
          x: { type: "time", ticks: width / 110, inset: 8 },
          y: { grid: true, nice: true, ticks: 5, tickFormat: write, domain },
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
  const dateOf = ({ day }: { day: string }): Date => new Date(day);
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
          x: { type: "utc", domain: [new Date(first), new Date(last)], ticks: width / 110 },
          y: { grid: true, nice: true, ticks: 5, tickFormat: dollars },
          marks: [
            rectY(spend, { x: dateOf, y: "usd", interval: "day", fill: "var(--accent)", title: described, tip: true }),
            ruleY([0]),
          ],
        })}
      />
    </Card>
  );
}
