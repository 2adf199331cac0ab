/**
 * A trial's model calls, as gzipped lines of JSON. Each request repeats the conversation so far, so a piece of it is
 * written once and then named by its number. The last line is the `Origin`.
 */
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import PQueue from "p-queue";
import type { Json } from "../json.ts";
import type { TokenUsage } from "../protocols/protocol.ts";
import type { Failure } from "../upstream/attempt.ts";
import { mapPieces, type Seen } from "./seen.ts";
import type { Tape } from "./tape.ts";

export interface RecordedCall<Piece = string> {
  seen: Seen<Piece>;
  /** When the request was made, which tells the dates that are noise. */
  atMs: number;
  /** What a control is chosen by. `opens` says that the request holds no earlier answer. */
  prompt: { characters: number; maxOutput: number; opens: boolean };
  reply: Json;
  events: Tape;
  headers: Record<string, string>;
  /** Set where the provider rejected the request, or broke its answer off. */
  failure?: Failure;
  usage: TokenUsage;
  /** How long the agent waited, not counting the provider's outages. */
  durationMs: number;
  firstTokenMs: number;
}

/** Where the calls were made. */
export interface Origin {
  places: Record<string, string>;
  /** Tells one set of providers' keys from another, and gives none of them away. */
  account: string;
}

export interface Recording extends Origin {
  /** In the order in which they began. */
  calls: RecordedCall[];
}

export interface Recorder {
  add(call: RecordedCall): void;
  /** Characters of requests held in memory. */
  readonly size: number;
  bytes(origin: Origin): Promise<Uint8Array>;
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

export function createRecorder(): Recorder {
  const numbers = new Map<string, number>();
  const batches: Promise<Buffer>[] = [];
  let lines = "";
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
    bytes: async (origin) => Buffer.concat(await Promise.all([...batches, compress(lines + JSON.stringify(origin))])),
  };
}

export async function readRecording(bytes: Uint8Array): Promise<Recording> {
  const lines = (await promisify(gunzip)(bytes)).toString().split("\n");
  const origin: Origin = JSON.parse(lines.pop() ?? "");
  const known: string[] = [];
  const calls = lines.map((text) => {
    const { pieces, call }: Line = JSON.parse(text);
    for (const piece of pieces) known.push(piece);
    return { ...call, seen: mapPieces(call.seen, (number) => known[number] ?? "") };
  });
  return { ...origin, calls: calls.sort((a, b) => a.atMs - b.atMs) };
}
