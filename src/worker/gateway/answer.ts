/** Answers one checked request, from the recording or from the provider, within the trial's caps. */
import { randomUUID } from "node:crypto";
import type { Fault, Spend } from "../../domain/trial.ts";
import type { Books } from "./books.ts";
import type { Cap } from "./budget.ts";
import { type Call, deliver, forward, seenOf } from "./call.ts";
import type { Clock } from "./clock.ts";
import { estimatedUsage, type Pricer } from "./prices.ts";
import type { Usage } from "./protocols/protocol.ts";
import type { Refusal } from "./refusal.ts";
import type { RecordedCall } from "./replay/recording.ts";
import type { Replay } from "./replay/replay.ts";
import { eventsOn } from "./replay/tape.ts";
import type { Failure } from "./upstream/attempt.ts";
import type { Live, Sent } from "./upstream/live.ts";

export interface Answering {
  books: Books;
  clock: Clock;
  live: Live;
  price: Pricer;
  replay?: Replay;
  /** Ends the trial, and gives what to tell the agent. */
  end(cause: Cap | Fault): Refusal;
  hasEnded(): boolean;
  /** Keeps the reason for a rejection. */
  note(message: string): void;
}

/** What is set aside for an answer whose request gives no limit. */
const USUAL_MAX_OUTPUT = 32_000;
/** A stream is held against the caps once in this many characters. */
const CHECK_EVERY = 256;

export async function answer(trial: Answering, call: Call): Promise<void> {
  const { budget } = trial.books;
  const { least, most } = boundsOf(trial.price, call);
  trial.books.open(call);
  if (budget.capPassed(least, false)) throw trial.end("limit");
  const recorded = trial.replay?.take(seenOf(call));
  if (recorded) return answerFrom(trial, call, recorded);
  const release = await budget.reserve(least, most);
  if (typeof release === "string") throw trial.end(release);
  try {
    if (trial.hasEnded()) throw trial.end("limit");
    if (!call.outlet.hungUp.aborted) settle(trial, call, await sendLive(trial, call));
  } finally {
    release();
  }
}

/** Codex opens a WebSocket with a request that generates nothing, and then builds on it. */
export function warmUp({ books }: Answering, call: Call): void {
  const reply = { id: `resp_${randomUUID()}`, object: "response", status: "completed", output: [] };
  books.history.remember(call.expanded, reply, false);
  deliver(call, reply, 0);
}

/** A call may start if `least` fits, which leaves out one answer; it runs beside others only if `most` does. */
function boundsOf(price: Pricer, { target, protocol, prompt, size }: Call): { least: Spend; most: Spend } {
  const oneAnswer = protocol.work === "generates" ? prompt.maxOutput || USUAL_MAX_OUTPUT : 0;
  const answers = Math.max(1, prompt.choices);
  // Text can be twice as dense in tokens as usual, and what looks like an attachment can be text.
  const densest = 2 * (size.characters + size.attached);
  return {
    least: price(target, { ...estimatedUsage(size.characters, 0), output: oneAnswer * (answers - 1) }),
    most: price(target, { ...estimatedUsage(densest, 0), output: oneAnswer * answers }),
  };
}

function answerFrom(trial: Answering, call: Call, recorded: RecordedCall): void {
  const { reply, events, failure, waitMs } = recorded;
  // An agent that no longer streams waits for the whole answer.
  const firstTokenMs =
    !call.stream && events.length > 0 ? Math.max(recorded.firstTokenMs, waitMs) : recorded.firstTokenMs;
  trial.books.enter(call, { ...recorded, firstTokenMs });
  trial.clock.jump(waitMs);
  if (trial.clock.timedOut) return;
  for (const event of eventsOn(events)) forward(call, event);
  if (failure) reject(trial, call, failure);
  else deliver(call, reply, events.length);
}

function sendLive({ books, live, price, end }: Answering, call: Call): Promise<Sent> {
  const { target, protocol, body, expanded, size } = call;
  let checked = 0;
  const mayGoOn = (generated: number): boolean => {
    if (generated - checked < CHECK_EVERY) return true;
    const cap = books.budget.capPassed(price(target, estimatedUsage(size.characters, generated)), true);
    if (cap) end(cap);
    else checked = generated;
    return !cap;
  };
  return live.send(
    call,
    protocol.endpoint === "responses" ? books.history.candidates(body, expanded) : [body],
    mayGoOn,
  );
}

function settle(trial: Answering, call: Call, sent: Sent): void {
  const { reply, events, failure, waitMs, firstTokenMs } = sent;
  if (sent.fault) throw trial.end({ kind: "provider", message: sent.fault });
  const paid = usageOf(call, sent);
  const answered = { reply, events, failure, usage: paid, waitMs, firstTokenMs };
  if (!failure) {
    trial.books.enter(call, { ...answered, usage: trial.replay?.warmed(seenOf(call), paid) ?? paid }, paid);
    deliver(call, reply, events.length);
  } else if (events.length > 0 || sent.cutOff) {
    trial.books.count(call, answered, paid);
    if (failure.status && call.stream) call.outlet.endStream();
    else call.outlet.cut();
  } else if (!call.outlet.hungUp.aborted) {
    trial.books.enter(call, answered, paid);
    reject(trial, call, failure);
  }
}

function reject({ note }: Answering, { outlet }: Call, { status, body, message }: Failure): void {
  note(`The provider rejected a request. ${message}`);
  outlet.whole(status || 502, body);
}

/** The provider's own count where it finished, and otherwise no less than what crossed the wire. */
function usageOf({ protocol, size }: Call, { reply, generated, failure }: Sent): Usage {
  const { usage, text, reasoning, toolCalls } = protocol.answer(reply);
  if (usage && !failure) return usage;
  const written = text.length + reasoning.length + (toolCalls.length > 0 ? JSON.stringify(toolCalls).length : 0);
  const estimated = estimatedUsage(size.characters, generated || written);
  return usage ? { ...usage, output: Math.max(usage.output, estimated.output) } : estimated;
}
