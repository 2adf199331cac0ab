/** A replayed answer takes as long as the recorded one did, event by event, since an agent's work can depend on that. */
import { setTimeout as sleep } from "node:timers/promises";
import type { StreamEvent } from "../protocols/protocol.ts";
import { createEventPacker, type PackedEvents, unpackEvents } from "./packed-events.ts";
import type { RecordedCall } from "./recording.ts";

/** Timers are no more exact than this, so events that are closer together are sent at once. */
const LEAST_WAIT_MS = 4;

/** Resolves when the recorded answer had ended, and rejects if `signal` is aborted before. */
export async function playInTime(
  { events, durationMs }: Pick<RecordedCall, "events" | "durationMs">,
  startedAtMs: number,
  signal: AbortSignal,
  send: (event: StreamEvent) => void,
): Promise<void> {
  const until = async (ms: number): Promise<void> => {
    const left = startedAtMs + ms - Date.now();
    if (left >= LEAST_WAIT_MS) await sleep(left, undefined, { signal });
  };
  for (const { atMs, ...event } of unpackEvents(events)) {
    await until(atMs);
    send(event);
  }
  await until(durationMs);
}

/** Other events, spread evenly over the time in which the recorded ones came. */
export function spreadOver({ firstTokenMs, durationMs }: RecordedCall, events: StreamEvent[]): PackedEvents {
  const packer = createEventPacker();
  const stepMs = (durationMs - firstTokenMs) / Math.max(1, events.length - 1);
  for (const [index, event] of events.entries()) packer.add({ ...event, atMs: firstTokenMs + index * stepMs });
  return packer.finish();
}

/** A provider's cache lasts five minutes, so a pause that is a minute longer than the recorded one may let it expire. */
const LONGER_PAUSE_MS = 60_000;
/** An agent may act on an answer a moment before its stream ends. */
const OVERLAP_MS = 50;

export interface ReplayedAt {
  call: RecordedCall;
  atMs: number;
}

/** How the time of a request differs from the recorded one's, in ways that could change its price. */
export function timingNoise(now: ReplayedAt, earlier: ReplayedAt[], unused: RecordedCall[]): string[] {
  const hadEnded = (call: RecordedCall): boolean => call !== now.call && call.atMs + call.durationMs < now.call.atMs;
  const isOpen = ({ call, atMs }: ReplayedAt): boolean => atMs + call.durationMs - OVERLAP_MS > now.atMs;
  const last = earlier.at(-1);
  const delayMs = last ? now.atMs - last.atMs - (now.call.atMs - last.call.atMs) : 0;
  // A call cannot read from the cache what one beside it is still writing.
  const isReordered = unused.some(hadEnded) || earlier.some((other) => isOpen(other) && hadEnded(other.call));
  return [...(isReordered ? ["order of calls"] : []), ...(delayMs > LONGER_PAUSE_MS ? ["pause between calls"] : [])];
}
