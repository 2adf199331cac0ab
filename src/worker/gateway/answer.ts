/** Answers one checked request, from the recording or from the provider, within the trial's caps. */
import { randomUUID } from "node:crypto";
import type { Fault } from "../../domain/trial.ts";
import type { Books } from "./accounting.ts";
import type { Cap } from "./budget.ts";
import { deliver, forward, type ModelCall } from "./call.ts";
import { estimatedUsage, type Pricer } from "./prices.ts";
import type { Refusal } from "./refusal.ts";
import { playInTime } from "./replay/pacing.ts";
import type { RecordedCall } from "./replay/recording.ts";
import type { Replay, ReplayedCall } from "./replay/replay.ts";
import { leastUsage, measuredUsage, mostUsage, wasCutOff } from "./upstream/bill.ts";
import type { Blame } from "./upstream/blame.ts";
import type { Live, LiveAttempt } from "./upstream/live.ts";

export interface Answering {
  books: Books;
  live: Live;
  blame: Blame;
  price: Pricer;
  replay?: Replay;
  /** Aborted once the agent has ended. */
  ended: AbortSignal;
  /** Ends the trial, and gives what to tell the agent. */
  end(cause: Cap | Fault): Refusal;
  hasEnded(): boolean;
  /** Keeps the reason for a rejection. */
  note(message: string): void;
}

/** A stream is held against the caps once in this many characters. */
const CHECK_EVERY = 256;

export async function answer(trial: Answering, asked: ModelCall): Promise<void> {
  const { books, price, replay } = trial;
  const least = price(asked.target, leastUsage(asked));
  books.open(asked);
  if (books.budget.capPassed(least, false)) throw trial.end("limit");
  const take = replay?.take(asked);
  if (take) return answerFrom(trial, asked, take);
  const call = replay?.goLive(asked) ?? asked;
  if (typeof call === "string") throw trial.end({ kind: "replay", message: call });
  const release = await books.budget.reserve(least, price(call.target, mostUsage(call)));
  if (typeof release === "string") throw trial.end(release);
  try {
    if (trial.hasEnded()) throw trial.end("limit");
    if (!call.outlet.hungUp.aborted) settle(trial, call, await sendLive(trial, call));
  } finally {
    release();
  }
}

/** Codex opens a WebSocket with a request that generates nothing, and then builds on it. */
export function warmUp({ books }: Answering, call: ModelCall): void {
  const reply = { id: `resp_${randomUUID()}`, object: "response", status: "completed", output: [] };
  books.history.remember(call.expanded, reply, false);
  deliver(call, reply, 0);
}

async function answerFrom(trial: Answering, call: ModelCall, take: ReplayedCall): Promise<void> {
  const { failure, events } = take.answer;
  trial.books.enterReplayed(call, take);
  if (!failure) trial.blame.answered(call);
  else if (events.length > 0) trial.blame.suspect({ request: call, failure, how: "dropped" });
  call.outlet.setHeaders(take.answer.headers);
  await playInTime(take.answer, call.atMs, trial.ended, (event) => forward(call, event));
  finish(trial, call, take.answer);
}

function sendLive({ books, live, price, end }: Answering, call: ModelCall): Promise<LiveAttempt> {
  const { target, protocol, body, expanded, size } = call;
  let checked = 0;
  const mayGoOn = (generated: number): boolean => {
    if (generated - checked < CHECK_EVERY) return true;
    const cap = books.budget.capPassed(price(target, estimatedUsage(size.characters, generated)), true);
    if (cap) end(cap);
    else checked = generated;
    return !cap;
  };
  return live.send(call, protocol.endpoint === "responses" ? books.history.outbound(body, expanded) : body, mayGoOn);
}

function settle(trial: Answering, call: ModelCall, sent: LiveAttempt): void {
  const { books, replay } = trial;
  const { reply, events, failure, durationMs, firstTokenMs, headers } = sent;
  if (sent.fault) throw trial.end({ kind: "provider", message: sent.fault });
  const usage = measuredUsage(call, sent);
  const answered = { reply, events, failure, usage, durationMs, firstTokenMs, headers };
  const isRejected = failure && events.length === 0;
  if (failure && (sent.cutOff || (isRejected && sent.abandoned))) {
    if (wasCutOff(sent)) books.count(call, answered);
    call.outlet.cut();
    books.noteEnd(false);
    return;
  }
  if (isRejected && replay?.isBehind(call))
    // Only a trial that is live from its first call can show whether the agent would have been refused.
    throw trial.end({
      kind: "replay",
      message: `A request that held replayed answers was refused. ${failure.message}`,
    });
  // The agent need not wait for the recording, which is still made before its next request can be read.
  finish(trial, call, answered, sent.late);
  books.enterLive(call, failure ? answered : { ...answered, usage: replay?.warmed(call, usage) ?? usage });
}

/** Ends a call whose events, if it had any, have been forwarded. */
function finish(
  { note, books }: Answering,
  call: ModelCall,
  ending: Pick<RecordedCall, "reply" | "events" | "failure">,
  late = false,
): void {
  const { reply, events, failure } = ending;
  books.noteEnd(!failure && !late && (events.length === 0 || call.protocol.streaming?.isWhole?.(reply) !== false));
  if (!failure) deliver(call, reply, events.length);
  else if (events.length === 0) {
    note(`The provider rejected a request. ${failure.message}`);
    call.outlet.whole(failure.status || 502, failure.body);
  } else if (failure.status && call.stream) call.outlet.endStream();
  else call.outlet.cut();
}
