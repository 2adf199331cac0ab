import { areaY, dot, lineY, pointerX, ruleX, ruleY, text, tip } from "@observablehq/plot";
import type { JSX } from "preact";
import type { Finding, PassRate } from "../../domain/verdict.ts";
import { count, number, points, signed, span } from "../figures.ts";
import { Chart } from "./chart.tsx";
import { Card } from "./prose.tsx";

type Round = Finding["trace"][number];

const ACCENT = "var(--accent)";
const BAD = "var(--bad)";
const TOLERANCE_LINE = { stroke: BAD, strokeDasharray: "5 4" };

const signedNumber = (value: number): string => signed(value, number);

/** The interval as it narrowed, against no change and the tolerance. */
export function Evidence({ trace, passRate }: { trace: Round[]; passRate: PassRate }): JSX.Element {
  const { tolerance } = passRate;
  const [first, last] = [trace[0], trace.at(-1)];
  if (!first || !last || first === last) return <SingleRound passRate={passRate} />;
  // The first intervals are so wide that they would flatten the end, where the decision is made.
  const reach = Math.max(tolerance, last.interval.high - last.interval.low);
  const low = Math.max(last.interval.low - reach, Math.min(...trace.map(({ interval }) => interval.low)));
  const high = Math.min(last.interval.high + reach, Math.max(...trace.map(({ interval }) => interval.high)));
  const domain = [Math.min(low, -1.5 * tolerance), Math.max(high, tolerance / 2)];
  const described = ({ trials, change, interval }: Round): string =>
    `After ${count(trials, "trial")}: ${points(change)} points (${span(interval)})`;
  const trialSpan = last.trials - first.trials;
  const place = { x: "trials", y: "change" };
  return (
    <Card title="Evidence" hint="The change in pass rate and its 95% interval, in points, as trials came in.">
      <Chart
        label={described(last)}
        options={(width) => ({
          marginBottom: 36,
          marginRight: 62,
          x: { label: "Trials", labelArrow: false, ticks: Math.min(width / 110, trialSpan), tickFormat: number },
          y: { domain, inset: 4, grid: true, ticks: 6, tickFormat: signedNumber },
          marks: [
            areaY(trace, {
              x: "trials",
              y1: (round: Round) => round.interval.low,
              y2: (round: Round) => round.interval.high,
              fill: ACCENT,
              fillOpacity: 0.16,
              clip: true,
            }),
            ruleY([0], { strokeOpacity: 0.7 }),
            ruleY([-tolerance], TOLERANCE_LINE),
            text(["tolerance"], { fill: BAD, y: -tolerance, frameAnchor: "right", textAnchor: "start", dx: 8 }),
            lineY(trace, { ...place, stroke: ACCENT, strokeWidth: 2, clip: true }),
            dot([last], { ...place, fill: ACCENT, r: 4 }),
            tip(trace, pointerX({ ...place, title: described })),
          ],
        })}
      />
    </Card>
  );
}

function SingleRound({ passRate: { change, interval, tolerance } }: { passRate: PassRate }): JSX.Element {
  const described = `${points(change)} points (${span(interval)})`;
  const domain = [Math.min(interval.low, -tolerance) - tolerance / 2, Math.max(interval.high, 0) + tolerance / 2];
  return (
    <Card title="Evidence" hint="The change in pass rate and its 95% interval, in points.">
      <Chart
        label={described}
        options={(width) => ({
          height: 130,
          x: { domain, grid: true, ticks: width / 90, tickFormat: signedNumber },
          marks: [
            ruleX([0], { strokeOpacity: 0.7 }),
            ruleX([-tolerance], TOLERANCE_LINE),
            text(["tolerance"], { fill: BAD, x: -tolerance, frameAnchor: "top", textAnchor: "end", dx: -6 }),
            ruleY([interval], { x1: "low", x2: "high", y: null, stroke: ACCENT, strokeWidth: 14, strokeOpacity: 0.3 }),
            dot([change], { x: change, fill: ACCENT, r: 6, title: () => described }),
          ],
        })}
      />
    </Card>
  );
}
