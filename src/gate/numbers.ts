export function sumOf<Item>(items: readonly Item[], read: (item: Item) => number): number {
  let sum = 0;
  for (const item of items) sum += read(item);
  return sum;
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}

/** The least value from `low` to `high` at which `holds`, which must stay true from there on. */
export function bisect(low: number, high: number, holds: (value: number) => boolean): number {
  let [below, above] = [low, high];
  for (let step = 0; step < 14; step++) {
    const middle = (below + above) / 2;
    if (holds(middle)) above = middle;
    else below = middle;
  }
  return above;
}

/** A number between 0 and 1 that depends only on its arguments, so that a decision can be made again. */
export function uniform(seed: number, index: number): number {
  return (scramble(scramble(seed ^ (seed / 2 ** 32)) + Math.imul(index + 1, 0x9e3779b9)) + 0.5) / 2 ** 32;
}

function scramble(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

export function randomStream(seed: number): () => number {
  let index = 0;
  return () => uniform(seed, index++);
}
