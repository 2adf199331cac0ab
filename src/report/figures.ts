/** How numbers are written, in every output. */
import type { Interval, Unit } from "../domain/scorecard.ts";
import type { Spend } from "../domain/trial.ts";
import type { CostEstimate, Counts } from "../domain/verdict.ts";

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const fine = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const cents = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const small = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 2,
  maximumFractionDigits: 5,
  roundingPriority: "lessPrecision",
});

export function number(value: number): string {
  return grouped.format(value);
}

/** A figure that was not measured is written as a dash, never as zero. */
export function orDash<Value>(value: Value | undefined, write: (value: Value) => string): string {
  return value === undefined ? "–" : write(value);
}

export function count(value: number, noun: string): string {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** Floating-point error is rounded away first, so that a figure reads the same in whatever order it was summed. */
export function tenths(value: number): string {
  return (Math.round(Number((value * 10).toFixed(6))) / 10).toFixed(1);
}

export function percent(share: number): string {
  return `${tenths(share * 100)}%`;
}

/** A score from 0 to 1. A hundredth of it is a point. */
export function meanScore(score: number): string {
  return score.toFixed(3);
}

/** A share that a person chose, such as a limit. */
export function roundPercent(share: number): string {
  return `${number(share * 100)}%`;
}

export function dollars(usd: number): string {
  return `$${usd >= 0.00001 && usd < 0.1 ? small.format(usd) : cents.format(usd)}`;
}

export function tokens(value: number): string {
  return value < 10_000 ? number(Math.round(value)) : compact.format(value);
}

export function seconds(value: number): string {
  if (value >= 90 * 60) return `${number(value / 3600)} h`;
  if (value >= 2 * 60) return `${number(value / 60)} min`;
  return `${value < 1 ? small.format(value) : number(value)} s`;
}

/** A value that rounds to zero has no sign. */
export function signed(value: number, write: (size: number) => string): string {
  const text = write(Math.abs(value));
  return /[1-9]/.test(text) ? `${value < 0 ? "−" : "+"}${text}` : text;
}

export function points(change: number): string {
  return signed(change, tenths);
}

export function span({ low, high }: Interval, write: (value: number) => string = points): string {
  return `${write(low)} to ${write(high)}`;
}

export const WRITERS: Record<Unit, (value: number) => string> = {
  share: percent,
  tokens,
  usd: dollars,
  seconds,
  count: fine.format,
};

/** A change in a share is written in points. */
export function difference(change: number, unit: Unit): string {
  return unit === "share" ? points(change * 100) : signed(change, WRITERS[unit]);
}

export function pValue(p: number): string {
  return p < 0.001 ? "<0.001" : p.toFixed(p < 0.1 ? 3 : 2);
}

export function spend({ usd, tokens: used }: Spend): string {
  return usd > 0 ? `${dollars(usd)} (${tokens(used)} tokens)` : `${tokens(used)} tokens`;
}

export function estimate({ trials, usd, tokens: used, minutes }: CostEstimate): string {
  const price = usd ? dollars(usd) : used && `${tokens(used)} tokens`;
  const parts = [
    count(Math.round(trials), "trial"),
    price,
    minutes && minutes >= 1 && seconds(60 * Math.round(minutes)),
  ];
  return `about ${new Intl.ListFormat("en-GB").format(parts.filter((part) => typeof part === "string"))}`;
}

/** Errors are neither passes nor failures, so they stay out of the fraction. */
export function passes({ passed, failed, error }: Counts): string {
  const fraction = passed + failed > 0 ? `${passed}/${passed + failed}` : "–";
  return error > 0 ? `${fraction} (${count(error, "error")})` : fraction;
}

export function shortSha(sha: string): string {
  return sha.slice(0, 7);
}
