/** Simulated users of an agent. They differ widely in activity and in every figure, so turns are far from independent. */
import type { LiveUser } from "../src/domain/live-experiment.ts";
import type { ScorecardRow } from "../src/domain/scorecard.ts";
import { scoreLive } from "../src/stats/live-experiment.ts";
import { seededRandom } from "../src/stats/random.ts";

/** What a variant multiplies each figure by. */
interface Effects {
  firstEdit: number;
  toolCalls: number;
  survival: number;
}

export const NO_EFFECTS: Effects = { firstEdit: 1, toolCalls: 1, survival: 1 };
export const PLANTED: Effects = { firstEdit: 1 - 0.093, toolCalls: 1 - 0.085, survival: 1 - 0.004 };

/** A user has about 15 turns on average, and one in a hundred has over 90. */
export function simulatedUsers(count: number, effects: Effects, seed: number): LiveUser[] {
  const random = seededRandom(seed);
  const factor = (spread: number): number =>
    Math.exp(spread * Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random()));
  const roundAtRandom = (value: number): number => Math.floor(value + random());
  return Array.from({ length: count }, () => {
    const turns = Math.ceil(9 * factor(1));
    const [slowness, appetite] = [factor(0.5), factor(0.5)];
    const sizes = Array.from({ length: turns }, () => appetite * factor(0.7));
    const firstEditSeconds = sizes
      .filter(() => random() < 0.6)
      .map(() => 40 * slowness * factor(0.8) * effects.firstEdit);
    const written = 400 * firstEditSeconds.length;
    const kept = (loss: number, effect: number): LiveUser["survival"]["10m"] => ({
      written,
      survived: roundAtRandom(written * effect * Math.exp(-loss * factor(0.8))),
    });
    return {
      tokens: sizes.map((size) => Math.round(60_000 * size)),
      toolCalls: sizes.map((size) => roundAtRandom(12 * size * effects.toolCalls)),
      firstEditSeconds,
      survival: { "10m": kept(0.08, effects.survival), commit: kept(0.3, 1) },
    };
  });
}

export function simulatedScorecard(usersASide: number, effects: Effects, seed: number): ScorecardRow[] {
  const variants = [
    { name: "control", users: simulatedUsers(usersASide, NO_EFFECTS, 2 * seed) },
    { name: "variant", users: simulatedUsers(usersASide, effects, 2 * seed + 1) },
  ];
  return scoreLive({ variants, leftOut: { users: 0, repeats: 0 } }, "control").variants[1]?.scorecard ?? [];
}

/** For each metric, the share of `seeds` experiments whose row satisfies `holds`. */
export function rateOf(
  seeds: number,
  usersASide: number,
  effects: Effects,
  holds: (row: ScorecardRow) => boolean,
): Map<string, number> {
  const rates = new Map<string, number>();
  for (let seed = 1; seed <= seeds; seed++) {
    for (const row of simulatedScorecard(usersASide, effects, seed)) {
      rates.set(row.metric, (rates.get(row.metric) ?? 0) + Number(holds(row)) / seeds);
    }
  }
  return rates;
}

/** Whether a row's interval holds the true change: the planted factor times the figure in a very large control. */
export function coversTruth({ firstEdit, toolCalls, survival }: Effects): (row: ScorecardRow) => boolean {
  const factors: Record<string, number> = {
    "first-edit-p50": firstEdit,
    "first-edit-p95": firstEdit,
    "tool-calls-mean": toolCalls,
    "survival-10m": survival,
  };
  const truth = new Map(
    simulatedScorecard(10_000, NO_EFFECTS, 0).map(({ metric, base }) => [metric, base * ((factors[metric] ?? 1) - 1)]),
  );
  return ({ metric, interval }) => {
    const change = truth.get(metric) ?? Number.NaN;
    return interval !== undefined && interval.low <= change && change <= interval.high;
  };
}

/** A user's record as the lines that an agent would have written. */
export function eventLines(record: LiveUser, variant: string, user: string): string[] {
  const common = { time: "2027-01-02T09:00:00.000Z", experiment: "prompts", variant, share: 25, user };
  const turns = record.tokens.map((tokens, at) => ({
    type: "turn",
    id: `${user}-${at}`,
    ...common,
    tokens,
    tool_calls: record.toolCalls[at],
    first_edit_s: record.firstEditSeconds[at],
  }));
  const survivals = Object.entries(record.survival).map(([after, counts]) => ({
    type: "survival",
    ...common,
    after,
    ...counts,
  }));
  return [...turns, ...survivals].map((event) => `${JSON.stringify(event)}\n`);
}
