/**
 * Where the next trials go: to the tasks and sides where they remove the most variance for their cost.
 *
 * A side's own results never steer how often it runs a task. Repeating whatever failed would dilute failures, and so
 * hide a drop. Head's trials are placed by what base did, and base's by what head did and what stored trials cost.
 */
import type { Measures, Side } from "../../domain/trial.ts";
import { bisect, sumOf } from "../../stats/numbers.ts";
import { uniform } from "../../stats/random.ts";
import { type Observation, passesOf, type Sample, signOf, type TaskRecord } from "../../stats/samples.ts";
import { momentsOf } from "../rules/limits.ts";
import type { ReplayChoice } from "./replay-choice.ts";

/** No task is taken to cost less than this share of the average: a trial also takes time. */
const LEAST_COST = 0.1;

/** Kerman's neutral prior for a rate: a third of a pass and a third of a failure. */
const PRIOR = 1 / 3;

/** More trials for one task. `pairs` are coupled. */
export type TaskAllocation = Record<Side | "pairs", number> & { task: string };

export interface Stratum {
  task: string;
  kind: Side | "pairs";
  have: number;
  /** Of one trial. */
  variance: number;
  /** Of one trial, as a multiple of the average. */
  cost: number;
}

export interface Field {
  records: readonly TaskRecord[];
  coupling: ReplayChoice;
  measure: "costUsd" | "tokens";
  tolerance: number;
  seed: number;
}

function meanOf(lists: readonly (readonly Observation[])[], measure: keyof Measures): number {
  let [count, sum] = [0, 0];
  for (const list of lists) {
    const moments = momentsOf(list, measure);
    count += moments.count;
    sum += moments.sum;
  }
  return sum / count;
}

/** Each task's mean over the trials that `guide` picks, as a multiple of the average task's; 1 where unknown. */
export function relativeMeans(
  records: readonly TaskRecord[],
  measure: keyof Measures,
  guide: (record: TaskRecord) => Observation[][],
): number[] {
  const means = records.map((record) => meanOf(guide(record), measure));
  const known = means.filter((mean) => mean >= 0);
  const average = sumOf(known, (mean) => mean) / known.length;
  return means.map((mean) => (mean >= 0 && average > 0 ? Math.max(LEAST_COST, mean / average) : 1));
}

export const baseTrials = ({ stored, fresh }: TaskRecord): Observation[][] => [stored, fresh];

export function rateCells(field: Field, samples: readonly Sample[], storedAside: boolean): Stratum[] {
  const { records, coupling, measure, tolerance } = field;
  const guides = { head: baseTrials, base: ({ head, stored }: TaskRecord) => (storedAside ? [head, stored] : [head]) };
  const costs = {
    head: relativeMeans(records, measure, guides.head),
    base: relativeMeans(records, measure, ({ head, stored }) => [head, stored]),
  };
  // Whether a pair parts is tied to how it ends, so all coupled tasks are placed alike.
  const disagreeing = sumOf(samples, ({ pairs }) => sumOf(pairs, (pair) => signOf(pair) ** 2));
  const pairVariance = tolerance / 2 + disagreeing / (1 + sumOf(samples, ({ pairs }) => pairs.length));
  return cellsOf(field, samples, (record, index, kind) => {
    if (kind === "pairs") return { variance: pairVariance, cost: 2 * coupling.liveShare + 0.1 };
    const guide = guides[kind](record);
    const trials = sumOf(guide, (list) => list.length);
    // The mean of p(1 - p) given those trials, and for head what a drop would add to it.
    const rate = (sumOf(guide, passesOf) + PRIOR) / (trials + 2 * PRIOR);
    const added = kind === "head" ? tolerance * rate ** 2 : 0;
    return { variance: rate * (1 - rate) * (1 - 1 / (trials + 2 * PRIOR + 1)) + added, cost: costs[kind][index] ?? 1 };
  });
}

/** For a total, where a task's noise grows with its size. */
export function totalCells(field: Field, samples: readonly Sample[], measure: keyof Measures): Stratum[] {
  const everything = ({ stored, fresh, head, pairs }: TaskRecord): Observation[][] => [
    stored,
    fresh,
    head,
    pairs.map((pair) => pair.head),
  ];
  const costs = relativeMeans(field.records, field.measure, everything);
  const sizes = relativeMeans(field.records, measure, everything);
  return cellsOf(field, samples, (_, index) => ({ variance: (sizes[index] ?? 1) ** 2, cost: costs[index] ?? 1 }));
}

function cellsOf(
  { records, coupling }: Field,
  samples: readonly Sample[],
  rate: (record: TaskRecord, index: number, kind: Stratum["kind"]) => Pick<Stratum, "variance" | "cost">,
): Stratum[] {
  const cells: Stratum[] = [];
  for (const [index, record] of records.entries()) {
    const { base = [], head = [], pairs = [] } = samples[index] ?? {};
    const add = (kind: Stratum["kind"], have: number): void => {
      const { variance, cost } = rate(record, index, kind);
      cells.push({ task: record.name, kind, have, variance, cost });
    };
    if (coupling.couples(record.name)) add("pairs", pairs.length + (base.length > 0 ? head.length : 0));
    else {
      add("base", base.length);
      add("head", head.length + pairs.length);
    }
  }
  return cells;
}

/** The sum of the cells' variances, once each has at least one trial. */
export function varianceOf(cells: readonly Stratum[]): number {
  return sumOf(cells, ({ variance, have }) => variance / Math.max(1, have));
}

/** The cheapest further trials for each cell that bring `varianceOf` down to `target` (Neyman's allocation). */
export function place(cells: readonly Stratum[], target: number, seed: number): number[] {
  // The jitter breaks ties, so that equal tasks do not all step up at once.
  const worth = cells.map(({ variance, cost }, index) => (variance / cost) * (1 + 0.1 * uniform(seed, index)));
  const countAt = (price: number, index: number, have: number): number =>
    Math.max(have, Math.floor(0.5 + Math.sqrt(0.25 + price * (worth[index] ?? 0))));
  const logPrice = bisect(-15, 25, (log) => {
    const price = Math.exp(log);
    let [variance, index] = [0, 0];
    for (const cell of cells) variance += cell.variance / countAt(price, index++, cell.have);
    return variance <= target;
  });
  return cells.map(({ have }, index) => countAt(Math.exp(logPrice), index, have) - have);
}

/** Orders that cut the cells' variance to this share of what it is. */
export function ordersToCut(cells: readonly Stratum[], share: number, seed: number): TaskAllocation[] {
  const counts = place(cells, share * varianceOf(cells), seed);
  const orders = new Map<string, TaskAllocation>();
  for (const [index, { task, kind }] of cells.entries()) {
    if (!counts[index]) continue;
    const order = orders.get(task) ?? { task, base: 0, head: 0, pairs: 0 };
    order[kind] = counts[index];
    orders.set(task, order);
  }
  return [...orders.values()];
}
