/** A number between 0 and 1 that depends only on its arguments, so that a decision can be made again. */
export function uniform(seed: number, index: number): number {
  return (scramble(scramble(seed ^ (seed / 2 ** 32)) + Math.imul(index + 1, 0x9e3779b9)) + 0.5) / 2 ** 32;
}

/** The finaliser of MurmurHash3, which spreads each bit of the input over the output. */
function scramble(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

export function seededRandom(seed: number): () => number {
  let index = 0;
  return () => uniform(seed, index++);
}
