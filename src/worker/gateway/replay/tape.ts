/**
 * A stream's events, kept for replay. Each repeats some 200 bytes to carry one word, so they are packed as they come,
 * outside the JavaScript heap: as strings, they would be most of a busy worker's memory.
 */
import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { StreamEvent } from "../protocols/protocol.ts";

export interface TimedEvent extends StreamEvent {
  /** Since the request was sent. */
  atMs: number;
}

/** Plain JSON, so that a recording can hold it. */
export interface Tape {
  length: number;
  /** Batches of events, each a deflated list with no brackets, in base64. */
  packed: string[];
}

export const BLANK_TAPE: Tape = { length: 0, packed: [] };

const BATCH_BYTES = 16_384;
const QUICKLY = { level: 1, windowBits: 11, memLevel: 4, chunkSize: 1024 };

export function createTaper(): { readonly length: number; add(event: TimedEvent): void; finish(): Tape } {
  const batch = Buffer.allocUnsafe(BATCH_BYTES);
  const packed: string[] = [];
  let [length, used] = [0, 0];

  function pack(bytes: Buffer | string): void {
    if (bytes.length > 0) packed.push(deflateRawSync(bytes, QUICKLY).toString("base64"));
    used = 0;
  }

  return {
    get length() {
      return length;
    },
    add(event) {
      const text = `${length++ > 0 ? "," : ""}${JSON.stringify(event)}`;
      const size = Buffer.byteLength(text);
      if (used + size > BATCH_BYTES) pack(batch.subarray(0, used));
      if (size > BATCH_BYTES) pack(text);
      else used += batch.write(text, used);
    },
    finish() {
      pack(batch.subarray(0, used));
      return { length, packed };
    },
  };
}

export function eventsOn({ packed }: Tape): TimedEvent[] {
  return JSON.parse(`[${packed.map((batch) => inflateRawSync(Buffer.from(batch, "base64"))).join("")}]`);
}
