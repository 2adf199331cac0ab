/** Attaches the figures to a ruling. */
import type { Evidence } from "../domain/evidence.ts";
import type { GateRules } from "../domain/policy/gate-rules.ts";
import type { Side } from "../domain/trial.ts";
import type { Counts, Finding, TaskFigures } from "../domain/verdict.ts";
import { contrastOf, passRateOf, taskRates } from "../stats/contrast.ts";
import { sumOf } from "../stats/numbers.ts";
import {
  interleavedOnly,
  isCompared,
  type Observation,
  passesOf,
  type Sample,
  type TaskRecord,
} from "../stats/samples.ts";
import { USUAL_ERRORS } from "../stats/scorecard.ts";
import { scorecardOf } from "../stats/scorecard-trials.ts";
import type { Ruling } from "./ruling.ts";
import { SEQUENTIAL_ERRORS } from "./sequential/boundaries.ts";

/** A smaller difference in one task's rate is what a flaky task shows by chance. */
const NOTABLE_MOVE = 0.4;
const MOVEMENTS: TaskFigures["movement"][] = ["broken", "worse", "error", "better", "unchanged"];

export interface Basis {
  design: Finding["method"]["design"];
  rules: GateRules;
  tasks: Evidence["tasks"];
  records: readonly TaskRecord[];
  /** The part of a task's record that the ruling rests on. */
  view: (record: TaskRecord) => Sample;
  errors: ReadonlyMap<string, Record<Side, number>>;
  differences: ReadonlyMap<string, string>;
  trace: Finding["trace"];
}

export function intervalErrors(design: Basis["design"]): number {
  return design === "fixed" ? USUAL_ERRORS : SEQUENTIAL_ERRORS;
}

export function findingOf({ verdict, reasons }: Ruling, basis: Basis): Finding {
  const { design, rules, records } = basis;
  const samples = records.map(basis.view);
  const contrast = contrastOf(samples, rules.tolerance / 100);
  const broken = new Set(reasons.flatMap((reason) => (reason.kind === "task-broken" ? reason.tasks : [])));
  const rows = records.map((record, index) => {
    const sample = samples[index] ?? basis.view(record);
    const rates = isCompared(sample) ? taskRates(sample) : undefined;
    const category = basis.tasks[index]?.category;
    const figures = taskFigures(record, sample, category, broken.has(record.name), basis);
    const rank = 4 * MOVEMENTS.indexOf(figures.movement) + (rates ? rates.head - rates.base : 0);
    return { rates, category, figures, rank };
  });

  const errors = intervalErrors(design);
  return {
    verdict,
    reasons,
    ...(contrast && { passRate: passRateOf(contrast, rules.tolerance, errors) }),
    tasks: rows.toSorted((a, b) => a.rank - b.rank).map(({ figures }) => figures),
    categories: categoriesOf(rows),
    scorecard: contrast
      ? scorecardOf(
          contrast,
          samples,
          records.filter(({ interleaved }) => interleaved.length > 0).map(interleavedOnly),
          errors,
        )
      : [],
    errors: { base: sumOf(rows, (row) => row.figures.base.error), head: sumOf(rows, (row) => row.figures.head.error) },
    trace: basis.trace,
    method: { design, falseBlockRate: rules.falseBlockRate },
  };
}

function taskFigures(
  { name, rechecks }: TaskRecord,
  sample: Sample,
  category: string | undefined,
  broken: boolean,
  basis: Basis,
): TaskFigures {
  const errors = basis.errors.get(name);
  const count = (side: Side): Counts => {
    const coupledOnly = sample.head.length === 0 && sample.pairs.length > 0;
    const paired: Observation[] = side === "head" || coupledOnly ? sample.pairs.map((pair) => pair[side]) : [];
    const alone = coupledOnly ? [] : sample[side];
    const passed = passesOf(alone) + passesOf(paired) + passesOf(rechecks[side]);
    const failed = alone.length + paired.length + rechecks[side].length - passed;
    return { passed, failed, error: errors?.[side] ?? 0 };
  };
  const [base, head] = [count("base"), count("head")];
  const figures: TaskFigures = { name, base, head, movement: broken ? "broken" : movementOf(base, head) };
  if (category !== undefined) figures.category = category;
  if (basis.differences.has(name)) figures.difference = basis.differences.get(name);
  return figures;
}

function movementOf(base: Counts, head: Counts): TaskFigures["movement"] {
  const change = head.passed / (head.passed + head.failed) - base.passed / (base.passed + base.failed);
  if (Number.isNaN(change)) return base.error + head.error > 0 ? "error" : "unchanged";
  if (Math.abs(change) <= NOTABLE_MOVE + 1e-9) return "unchanged";
  return change < 0 ? "worse" : "better";
}

function categoriesOf(rows: { category?: string; rates?: Record<Side, number> }[]): Finding["categories"] {
  const sums = new Map<string, { tasks: number; base: number; head: number }>();
  for (const { category, rates } of rows) {
    if (category === undefined || !rates) continue;
    const { tasks, base, head } = sums.get(category) ?? { tasks: 0, base: 0, head: 0 };
    sums.set(category, { tasks: tasks + 1, base: base + rates.base, head: head + rates.head });
  }
  return [...sums]
    .map(([name, { tasks, base, head }]) => ({ name, tasks, base: base / tasks, head: head / tasks }))
    .sort((a, b) => a.head - a.base - (b.head - b.base));
}
