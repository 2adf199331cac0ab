/**
 * A trial's model calls, as gzipped lines of JSON. Each request repeats the conversation so far, so a piece of it is
 * written once and then named by its number. The last line is the `RecordingOrigin`.
 * Stored recordings must stay readable, so do not rename a field that ends up in one.
 */
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import PQueue from "p-queue";
import type { Json } from "../json.ts";
import type { TokenUsage } from "../protocols/protocol.ts";
import type { Failure } from "../upstream/failures.ts";
import type { PackedEvents } from "./packed-events.ts";
import { mapPieces, type RecordedRequest } from "./request.ts";

/** How a call was answered. */
export interface CallOutcome {
  reply: Json;
  events: PackedEvents;
  headers: Record<string, string>;
  /** Set where the provider rejected the request, or broke its answer off. */
  failure?: Failure;
  usage: TokenUsage;
  /** How long the agent waited, not counting the provider's outages. */
  durationMs: number;
  firstTokenMs: number;
}

export interface RecordedCall extends CallOutcome {
  request: RecordedRequest;
  /** When the request was made, which tells the dates that are noise. */
  atMs: number;
  /** What a control is chosen by. `opens` says that the request holds no earlier answer. */
  prompt: { characters: number; maxOutput: number; opens: boolean };
}

/** Where the calls were made. */
export interface RecordingOrigin {
  places: Record<string, string>;
  /** Tells one set of providers' keys from another, and gives none of them away. */
  account: string;
}

export interface Recording extends RecordingOrigin {
  /** In the order in which they began. */
  calls: RecordedCall[];
}

/** A stored call has its request under the name `seen`. `pieces` are those that no earlier line had. */
type RecordingLine = { pieces: string[]; call: Omit<RecordedCall, "request"> & { seen: RecordedRequest<number> } };

/** One for the whole process, since each compressor takes a quarter of a megabyte. */
const compressing = new PQueue({ concurrency: 1 });

/** Lines are compressed together once they are this long. Gzip streams can be joined end to end. */
const BATCH = 65_536;

function compress(text: string): Promise<Buffer> {
  // The copy lets go of zlib's larger buffer.
  return compressing.add(async () => Buffer.from(await promisify(gzip)(text, { level: 1 })));
}

interface Recorder {
  add(call: RecordedCall): void;
  /** Characters of requests held in memory. */
  size(): number;
  finish(origin: RecordingOrigin): Promise<Uint8Array>;
}

export function createRecorder(): Recorder {
  const numbers = new Map<string, number>();
  const batches: Promise<Buffer>[] = [];
  let lines = "";
  let size = 0;
  return {
    add({ request, ...call }: RecordedCall): void {
      const pieces: string[] = [];
      const seen = mapPieces(request, (piece) => {
        const known = numbers.get(piece);
        if (known !== undefined) return known;
        pieces.push(piece);
        size += piece.length;
        return numbers.set(piece, numbers.size).size - 1;
      });
      lines += `${JSON.stringify({ pieces, call: { ...call, seen } } satisfies RecordingLine)}\n`;
      if (lines.length < BATCH) return;
      batches.push(compress(lines));
      lines = "";
    },
    size: (): number => size,
    finish: async (origin: RecordingOrigin): Promise<Uint8Array> =>
      Buffer.concat(await Promise.all([...batches, compress(lines + JSON.stringify(origin))])),
  };
}

export async function readRecording(bytes: Uint8Array): Promise<Recording> {
  const lines = (await promisify(gunzip)(bytes)).toString().split("\n");
  const origin: RecordingOrigin = JSON.parse(lines.pop() ?? "");
  const known: string[] = [];
  const calls = lines.map((text) => {
    const { pieces, call }: RecordingLine = JSON.parse(text);
    const { seen, ...rest } = call;
    for (const piece of pieces) known.push(piece);
    return { ...rest, request: mapPieces(seen, (number) => known[number] ?? "") };
  });
  return { ...origin, calls: calls.sort((a, b) => a.atMs - b.atMs) };
}
