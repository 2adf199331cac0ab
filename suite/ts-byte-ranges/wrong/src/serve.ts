import { parseRange } from "./range.js";

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: Uint8Array;
}

export function serve(file: Uint8Array, rangeHeader?: string): Reply {
  const range = rangeHeader === undefined ? undefined : parseRange(rangeHeader, file.length);
  if (!range) return { status: 200, headers: {}, body: file };
  if (range === "unsatisfiable") {
    return { status: 416, headers: { "Content-Range": `bytes */${file.length}` }, body: new Uint8Array() };
  }
  return {
    status: 206,
    headers: { "Content-Range": `bytes ${range.start}-${range.end}/${file.length}` },
    body: file.subarray(range.start, range.end + 1),
  };
}
