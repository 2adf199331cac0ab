import type { JSX } from "preact";
import { DEFAULT_TARGET } from "../../domain/verdict.ts";
import { dollars, number, percent, points, seconds, span, tokens } from "../figures.ts";
import type { GridRow } from "../page-data/grid.ts";
import type { AssessmentView } from "../page-data/page.ts";
import { categoryTable, isPriceAssumed, taskQuery } from "../verdict/finding.ts";
import { Evidence } from "./evidence.tsx";
import { Grid } from "./grid.tsx";
import { Badge, Card, Explanation, Stat, Time, Words } from "./prose.tsx";
import { Scorecard } from "./scorecard.tsx";

type Target = AssessmentView["targets"][number];

const STAGES = ["building", "publishing", "benchmarking"];

export function AssessmentPage(props: { view: AssessmentView; rows: GridRow[]; shown: boolean }): JSX.Element {
  const { view, rows, shown } = props;
  const only = view.targets.length === 1 ? view.targets[0] : undefined;
  return (
    <>
      <Verdict view={view} rows={rows} />
      <dl class="stats">
        {only && <PassRateStats target={only} />}
        {view.assessment && <SpendStats assessment={view.assessment} assumed={isPriceAssumed(view.targets)} />}
      </dl>
      {view.targets.map((target) => (
        <TargetFigures key={target.name} target={target} alone={target === only} />
      ))}
      {rows.length > 0 && <Grid rows={rows} shown={shown} />}
      <footer>
        {view.footnotes.map((note) => (
          <p key={JSON.stringify(note)}>
            <Words line={note} />
          </p>
        ))}
      </footer>
    </>
  );
}

function Verdict({ view, rows }: { view: AssessmentView; rows: GridRow[] }): JSX.Element {
  const { status, headline, explanation, next, sides, assessment } = view;
  const worst =
    status === "pass"
      ? undefined
      : rows.find(({ movement }) => movement === "broken" || movement === "worse" || movement === "error");
  return (
    <section class={`verdict ${status}`} aria-label="Verdict">
      <h1 aria-live="polite">
        <Words line={headline} />
      </h1>
      <p class="hint">
        Head <code>{sides.head}</code> against base <code>{sides.base}</code>
        {assessment && (
          <>
            {" · "}
            <Time at={assessment.startedAt} />
            {assessment.finishedAt && ` · took ${seconds((assessment.finishedAt - assessment.startedAt) / 1000)}`}
          </>
        )}
      </p>
      {status === "running" && assessment && <Progress assessment={assessment} />}
      <Explanation blocks={explanation} />
      {next && (
        <p>
          <strong>Next:</strong> <Words line={next} />
        </p>
      )}
      {worst && (
        <a class="button primary" href={taskQuery(worst.target, worst.name)}>
          Open the worst task: {worst.name}
        </a>
      )}
    </section>
  );
}

type Facts = { assessment: NonNullable<AssessmentView["assessment"]> };

function Progress({ assessment: { stage, progress, pull } }: Facts): JSX.Element {
  const expected = progress.outlook?.estimate.trials;
  const known = stage === "benchmarking" && expected && progress.trials.run < expected;
  return (
    <div class="progress">
      <ol>
        {STAGES.filter((name) => pull || name !== "publishing").map((name) => (
          <li key={name} aria-current={name === stage ? "step" : undefined}>
            {name}
          </li>
        ))}
      </ol>
      {known ? (
        <progress aria-label="Trials" max={expected} value={progress.trials.run} />
      ) : (
        <progress aria-label="Working" />
      )}
    </div>
  );
}

function PassRateStats({ target: { passRate } }: { target: Target }): JSX.Element | null {
  if (!passRate) return null;
  const { base, head, change, interval, tolerance } = passRate;
  return (
    <>
      <Stat
        label="Pass rate"
        value={`${percent(base)} → ${percent(head)}`}
        note={`tolerance ${number(tolerance)} points`}
      />
      <Stat label="Change" value={`${points(change)} points`} note={`95% interval ${span(interval)}`} />
    </>
  );
}

function SpendStats({ assessment: { progress, budget }, assumed }: Facts & { assumed: boolean }): JSX.Element | null {
  const { trials, spend, saved } = progress;
  if (trials.run + trials.stored === 0) return null;
  const note = saved?.tokens ? `replay saved ${tokens(saved.tokens)}` : `budget ${dollars(budget.usd)}`;
  return (
    <>
      <Stat
        label="Trials run"
        value={number(trials.run)}
        note={`${number(trials.stored)} stored, ${number(trials.errors)} in error`}
      />
      <Stat
        label={assumed ? "Spent, at an assumed price" : "Spent"}
        value={dollars(spend.usd)}
        note={`${tokens(spend.tokens)} tokens, ${note}`}
      />
    </>
  );
}

function TargetFigures({ target, alone }: { target: Target; alone: boolean }): JSX.Element {
  const { name, verdict, passRate, trace = [], scorecard = [], categories = [] } = target;
  return (
    <>
      {!alone && name !== DEFAULT_TARGET && passRate && (
        <>
          <h2 class="target">
            {name} {verdict && <Badge status={verdict} />}
          </h2>
          <dl class="stats">
            <PassRateStats target={target} />
          </dl>
        </>
      )}
      <div class="beside">
        {passRate && <Evidence trace={trace} passRate={passRate} />}
        {categories.length > 1 && (
          <Card title="Categories">
            <Explanation blocks={[categoryTable(categories)]} />
          </Card>
        )}
      </div>
      <Scorecard rows={scorecard} />
    </>
  );
}
