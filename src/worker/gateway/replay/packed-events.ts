/**
 * A stream's events, kept for replay. Each repeats some 200 bytes to carry one word, so they are packed as they come,
 * outside the JavaScript heap: as strings, they would be most of a busy worker's memory.
 */
import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { StreamEvent } from "../protocols/protocol.ts";

interface TimedEvent extends StreamEvent {
  /** Since the request was sent. */
  atMs: number;
}

/** Plain JSON, so that a recording can hold it. */
export interface PackedEvents {
  length: number;
  /** Batches of events, each a deflated list with no brackets, in base64. */
  packed: string[];
}

export const NO_EVENTS: PackedEvents = { length: 0, packed: [] };

/** Every open stream holds one batch and compresses on the main thread, so both are kept small and quick. */
const BATCH_BYTES = 16_384;
const QUICKLY = { level: 1, windowBits: 11, memLevel: 4, chunkSize: 1024 };

interface EventPacker {
  isEmpty(): boolean;
  add(event: TimedEvent): void;
  finish(): PackedEvents;
}

export function createEventPacker(): EventPacker {
  const batch = Buffer.allocUnsafe(BATCH_BYTES);
  const packed: string[] = [];
  let [length, used] = [0, 0];

  function pack(bytes: Buffer | string): void {
    if (bytes.length > 0) packed.push(deflateRawSync(bytes, QUICKLY).toString("base64"));
    used = 0;
  }

  return {
    isEmpty: (): boolean => length === 0,
    add(event: TimedEvent): void {
      const text = `${length++ > 0 ? "," : ""}${JSON.stringify(event)}`;
      const size = Buffer.byteLength(text);
      if (used + size > BATCH_BYTES) pack(batch.subarray(0, used));
      if (size > BATCH_BYTES) pack(text);
      else used += batch.write(text, used);
    },
    finish(): PackedEvents {
      pack(batch.subarray(0, used));
      return { length, packed };
    },
  };
}

export function unpackEvents({ packed }: PackedEvents): TimedEvent[] {
  return JSON.parse(`[${packed.map((batch) => inflateRawSync(Buffer.from(batch, "base64"))).join("")}]`);
}
