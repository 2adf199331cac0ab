/** Prints a measured figure beside its target. A miss makes the process exit with 1. */
export function holdTo(
  name: string,
  measured: number,
  target: { atMost: number } | { atLeast: number },
  unit = "",
): void {
  const [word, bound, met] =
    "atMost" in target
      ? ["at most", target.atMost, measured <= target.atMost]
      : ["at least", target.atLeast, measured >= target.atLeast];
  const show = (value: number): string => `${value.toLocaleString("en", { maximumSignificantDigits: 4 })}${unit}`;
  console.log(`${met ? "met " : "MISS"}  ${name}: ${show(measured)} (target: ${word} ${show(bound)})`);
  if (!met) process.exitCode = 1;
}

/** The value that a share `q` of `values` do not exceed. */
export function percentile(values: readonly number[], q: number): number {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(q * values.length) - 1)] ?? Number.NaN;
}

/** Milliseconds that `work` takes. */
export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** A promised rate in percent, plus the two standard errors that this many runs can show by chance. */
export function allowed(rate: number, runs: number): { atMost: number } {
  return { atMost: 100 * (rate + 2 * Math.sqrt((rate * (1 - rate)) / runs)) };
}
