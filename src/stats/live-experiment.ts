/** The scorecard of a live experiment. Users were randomised, not turns, so all the noise is measured between users. */
import type { Checkpoint, LiveExperiment, LiveResult, LiveUser, LiveVariant } from "../domain/live-experiment.ts";
import type { ScorecardRow } from "../domain/scorecard.ts";
import type { Side } from "../domain/trial.ts";
import { studentCriticalValue, studentPValue, tailAbove } from "./distributions.ts";
import { sumOf } from "./numbers.ts";
import { compareFigure, type Design, type Figure, type Groups, markOf } from "./scorecard.ts";

/** With fewer on a side, the spread between users is little better than a guess. */
export const MIN_USERS = 5;
/** Every experiment is tested for a mismatch, so this p-value is low enough to make a false alarm rare. */
const MISMATCH_BELOW = 0.001;

/** Gives a user's values for a figure: one for each turn, or one in all. */
type UserValues = (user: LiveUser) => number[];

function survival(checkpoint: Checkpoint): UserValues {
  return (user) => {
    const { written, survived } = user.survival[checkpoint];
    return written > 0 ? [survived / written] : [];
  };
}

const firstEdits: UserValues = (user) => user.firstEditSeconds;
const totalTokens: UserValues = ({ tokens }) => (tokens.length > 0 ? [sumOf(tokens, Number)] : []);

const FIGURES: (Figure & { valuesOf: UserValues })[] = [
  { metric: "survival-10m", unit: "share", better: "higher", valuesOf: survival("10m") },
  { metric: "survival-commit", unit: "share", better: "higher", valuesOf: survival("commit") },
  { metric: "first-edit-p50", unit: "seconds", better: "lower", quantile: 0.5, valuesOf: firstEdits },
  { metric: "first-edit-p95", unit: "seconds", better: "lower", quantile: 0.95, valuesOf: firstEdits },
  { metric: "tokens-by-user-p50", unit: "tokens", better: "lower", quantile: 0.5, valuesOf: totalTokens },
  { metric: "tokens-by-turn-p95", unit: "tokens", better: "lower", quantile: 0.95, valuesOf: (user) => user.tokens },
  { metric: "tool-calls-mean", unit: "count", better: "lower", valuesOf: (user) => user.toolCalls },
];

/** Each side has users of its own. The variance is the jackknife's, leaving out a user at a time. */
const DIFFERENT_USERS: Design = {
  weight: () => 1,
  variance: ({ base, head }, score) => jackknife(base, score) + jackknife(head, score),
};

function jackknife(users: Groups, score: (value: number) => number): number {
  const count = sumOf(users, ({ length }) => length);
  const mean = sumOf(users, (values) => sumOf(values, score)) / count;
  const shift = (values: readonly number[]): number =>
    (sumOf(values, score) - mean * values.length) / (count - values.length);
  return sumOf(users, (values) => shift(values) ** 2) * (1 - 1 / users.length);
}

/** `control` must name one of the variants. */
export function scoreLive({ name, variants, leftOut }: LiveExperiment, control: string): LiveResult {
  const base = variants.find((variant) => variant.name === control) as LiveVariant;
  const ordered = [base, ...variants.filter((variant) => variant !== base)];
  const { expected, ...split } = checkSplit(ordered);
  return {
    experiment: name,
    control,
    variants: ordered.map((variant, at) => {
      const figures = variant === base ? [] : FIGURES;
      const rows = figures.map((figure) => compareUsers(figure, base.users, variant.users) ?? figure.metric);
      return {
        name: variant.name,
        users: variant.users.length,
        turns: sumOf(variant.users, ({ tokens }) => tokens.length),
        expectedUsers: expected[at] ?? 0,
        scorecard: rows.filter((row) => typeof row !== "string"),
        unmeasured: rows.filter((row) => typeof row === "string"),
      };
    }),
    split,
    leftOut,
  };
}

/** Student's t in place of the normal curve allows for an experiment with few users, or with a few heavy ones. */
function compareUsers(figure: (typeof FIGURES)[number], base: LiveUser[], head: LiveUser[]): ScorecardRow | undefined {
  const groupsOf = (users: LiveUser[]): Groups => users.map(figure.valuesOf).filter(({ length }) => length > 0);
  const groups: Record<Side, Groups> = { base: groupsOf(base), head: groupsOf(head) };
  if (Math.min(groups.base.length, groups.head.length) < MIN_USERS) return undefined;
  const freedom = degreesOfFreedom(groups);
  const t = studentCriticalValue(0.025, freedom);
  const { mark, ...row } = compareFigure(figure, groups, DIFFERENT_USERS, t);
  if (row.pValue === 1 || !row.interval) return row;
  const pValue = studentPValue((row.change * t) / (row.interval.high - row.change), freedom);
  return { ...row, pValue, ...markOf(pValue, row.change > 0 === (figure.better === "higher")) };
}

/** Welch's formula, on the number of equally active users that would carry as much information (Kish). */
function degreesOfFreedom({ base, head }: Record<Side, Groups>): number {
  const sizes = [base, head].map(
    (users) => sumOf(users, ({ length }) => length) ** 2 / sumOf(users, ({ length }) => length ** 2),
  );
  return sumOf(sizes, (size) => 1 / size) ** 2 / sumOf(sizes, (size) => 1 / (size ** 2 * Math.max(1, size - 1)));
}

/** Tests each variant's users against its share, corrected for continuity. If a share is missing, all are equal. */
function checkSplit(variants: LiveVariant[]): LiveResult["split"] & { expected: number[] } {
  const stated = variants.every(({ share }) => share !== undefined);
  const shareOf = ({ share = 1 }: LiveVariant): number => (stated ? share : 1);
  const total = sumOf(variants, ({ users }) => users.length);
  const expected = variants.map((variant) => (total * shareOf(variant)) / sumOf(variants, shareOf));
  const chances = expected.map((count, at) => {
    const gap = Math.max(0, Math.abs((variants[at]?.users.length ?? 0) - count) - 0.5);
    return gap === 0 ? 1 : 2 * tailAbove(gap / Math.sqrt(count * (1 - count / total)));
  });
  // Two variants make one test, since one's excess is the other's lack.
  const pValue = Math.min(1, Math.min(...chances) * (variants.length > 2 ? variants.length : 1));
  return { stated, pValue, mismatch: pValue < MISMATCH_BELOW, expected };
}
