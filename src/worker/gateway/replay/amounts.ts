/** Durations and counts vary from run to run, but a wrong unit makes one far larger or smaller than chance does. */

const FAR = 20;
const SECONDS_IN: Record<string, number> = { ms: 1e-3, millisecond: 1e-3, µs: 1e-6, ns: 1e-9 };
const AMOUNT = /^(?:(\d+)m ?(?=\d))?(\d+(?:\.(\d+))?) ?(millisecond|[mµn]s)?/;

/** The least and the most that a printed amount, such as `1m 2.5s`, may have been before it was rounded. */
function rangeOf(text: string): [least: number, most: number] {
  const [, minutes = 0, number = 0, decimals = "", unit = ""] = AMOUNT.exec(text) ?? [];
  const scale = SECONDS_IN[unit] ?? 1;
  const amount = 60 * Number(minutes) + scale * Number(number);
  const step = scale / 10 ** decimals.length;
  return [amount - step, amount + step];
}

export function areFarApart(recorded: string, live: string): boolean {
  const [[leastThen, mostThen], [leastNow, mostNow]] = [rangeOf(recorded), rangeOf(live)];
  return leastNow > FAR * mostThen || leastThen > FAR * mostNow;
}
