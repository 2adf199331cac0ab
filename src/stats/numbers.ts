export function sumOf<Item>(items: readonly Item[], read: (item: Item) => number): number {
  let sum = 0;
  for (const item of items) sum += read(item);
  return sum;
}

/** NaN for no items. */
export function meanOf<Item>(items: readonly Item[], read: (item: Item) => number): number {
  return sumOf(items, read) / items.length;
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}

/** Narrows a range to 1/16,384 of its width. That is enough for a boundary, and each step may pass over every task. */
const BISECTIONS = 14;

/** The least value from `low` to `high` at which `holds`, which must stay true from there on. */
export function bisect(low: number, high: number, holds: (value: number) => boolean): number {
  let [below, above] = [low, high];
  for (let step = 0; step < BISECTIONS; step++) {
    const middle = (below + above) / 2;
    if (holds(middle)) above = middle;
    else below = middle;
  }
  return above;
}
