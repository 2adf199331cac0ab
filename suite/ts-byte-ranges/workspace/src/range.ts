/** Both ends are inclusive. */
export interface ByteRange {
  start: number;
  end: number;
}

/** The range that a header asks for, or undefined if the header should be ignored. */
export function parseRange(header: string): ByteRange | undefined {
  const match = /^bytes=(\d+)-(\d+)$/.exec(header.trim());
  if (!match) return undefined;
  const [start, end] = [Number(match[1]), Number(match[2])];
  return start <= end ? { start, end } : undefined;
}
