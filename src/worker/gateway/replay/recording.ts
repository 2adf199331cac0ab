/**
 * A trial's model calls, as gzipped lines of JSON. Each request repeats the conversation so far, so a piece of it is
 * written once and then named by its number.
 */
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import PQueue from "p-queue";
import type { Json } from "../json.ts";
import type { Usage } from "../protocols/protocol.ts";
import type { Failure } from "../upstream/attempt.ts";
import type { Tape } from "./tape.ts";

/** A request as replay compares it. The pieces are JSON texts, so that equal ones need no second look. */
export interface Seen<Piece = string> {
  /** The protocol's path. */
  endpoint: string;
  model: string;
  parameters: Piece;
  tools: Piece;
  parts: Piece[];
}

export interface RecordedCall<Piece = string> {
  seen: Seen<Piece>;
  /** When the request was made, which tells the dates that are noise. */
  atMs: number;
  reply: Json;
  events: Tape;
  /** Set where the provider rejected the request. */
  failure?: Failure;
  usage: Usage;
  /** The agent's time that went on this call, less what it shared with others. */
  waitMs: number;
  firstTokenMs: number;
}

export interface Recording {
  places: Record<string, string>;
  calls: RecordedCall[];
}

export interface Recorder {
  add(call: RecordedCall): void;
  /** Characters of requests held in memory. */
  readonly size: number;
  bytes(): Promise<Uint8Array>;
}

type Line = { pieces: string[]; call: RecordedCall<number> };

/** One for the whole process, since each compressor takes a quarter of a megabyte. */
const compressing = new PQueue({ concurrency: 1 });

/** Lines are compressed together once they are this long. Gzip streams can be joined end to end. */
const BATCH = 65_536;

function compress(text: string): Promise<Buffer> {
  // The copy lets go of zlib's larger buffer.
  return compressing.add(async () => Buffer.from(await promisify(gzip)(text, { level: 1 })));
}

export function createRecorder(places: Record<string, string>): Recorder {
  const numbers = new Map<string, number>();
  const batches: Promise<Buffer>[] = [];
  let lines = `${JSON.stringify(places)}\n`;
  let size = 0;
  return {
    add(call) {
      const pieces: string[] = [];
      const seen = mapPieces(call.seen, (piece) => {
        const known = numbers.get(piece);
        if (known !== undefined) return known;
        pieces.push(piece);
        size += piece.length;
        return numbers.set(piece, numbers.size).size - 1;
      });
      lines += `${JSON.stringify({ pieces, call: { ...call, seen } } satisfies Line)}\n`;
      if (lines.length < BATCH) return;
      batches.push(compress(lines));
      lines = "";
    },
    get size() {
      return size;
    },
    bytes: async () => Buffer.concat(await Promise.all([...batches, compress(lines)])),
  };
}

export async function readRecording(bytes: Uint8Array): Promise<Recording> {
  const [places = "", ...lines] = (await promisify(gunzip)(bytes)).toString().trimEnd().split("\n");
  const known: string[] = [];
  const calls = lines.map((text) => {
    const { pieces, call }: Line = JSON.parse(text);
    for (const piece of pieces) known.push(piece);
    return { ...call, seen: mapPieces(call.seen, (number) => known[number] ?? "") };
  });
  return { places: JSON.parse(places), calls };
}

function mapPieces<From, To>(seen: Seen<From>, map: (piece: From) => To): Seen<To> {
  return { ...seen, parameters: map(seen.parameters), tools: map(seen.tools), parts: seen.parts.map(map) };
}
