/** The way of each request through a trial's session: checked, capped, answered by replay or live, and counted. */
import { randomUUID } from "node:crypto";
import { messageOf } from "../../domain/problem.ts";
import type { Fault, Spend } from "../../domain/trial.ts";
import { type Cap, createBudget } from "./budget.ts";
import { type Call, callReader, deliver, forward, type Incoming, type Outlet, seenOf } from "./call.ts";
import type { Clock } from "./clock.ts";
import type { SessionOptions, SessionReport, Stop } from "./gateway.ts";
import { createHistory } from "./history.ts";
import { omit } from "./json.ts";
import { createLedger } from "./ledger.ts";
import { createLive, type Sent } from "./live.ts";
import { estimatedUsage, type Pricer } from "./prices.ts";
import type { Part, Usage } from "./protocols/protocol.ts";
import type { Providers } from "./providers.ts";
import { createRecorder, type RecordedCall } from "./recording.ts";
import { Refusal } from "./refusal.ts";
import type { Replay } from "./replay.ts";
import type { Target } from "./settings.ts";
import { eventsOn } from "./tape.ts";

export interface Meter {
  /** Never rejects: whatever a request makes go wrong is that request's failure. */
  serve(incoming: () => Incoming | Promise<Incoming>, outlet: Outlet): Promise<void>;
  close(): Promise<SessionReport>;
}

export interface MeterParts {
  targets: Target[];
  providers: Providers;
  price: Pricer;
  clock: Clock;
  replay?: Replay;
  stop(reason: Stop): void;
}

/** What is set aside for an answer whose request gives no limit. */
const USUAL_MAX_OUTPUT = 32_000;
/** A rejected request costs no tokens, so these bound the memory that an agent can fill with them. */
const MAX_REQUESTS = 10_000;
const MAX_RECORDED = 64 * 2 ** 20;
const MAX_REFUSALS = 20;

export function createMeter(
  options: SessionOptions,
  { targets, providers, price, clock, replay, stop }: MeterParts,
): Meter {
  const history = createHistory();
  const read = callReader(targets, options.access, history);
  const budget = createBudget(options.limits, options.allowanceUsd);
  const live = createLive(providers, clock);
  const recorder = createRecorder(options.places ?? {});
  const ledger = createLedger(
    options.model,
    targets.every((target) => price(target, estimatedUsage(0, 0)).priced),
  );
  const waiting = createWaiting(clock);
  const serving = new Set<Promise<void>>();
  const refusals = new Set<string>();
  let unanswered: Part[] = [];
  let requests = 0;
  let fault: Fault | undefined;
  let ended = false;

  function end(cause: Cap | Fault): Refusal {
    const allowance: Fault = { kind: "allowance", message: "The money left for this trial ran out." };
    if (!ended && cause !== "limit") fault = cause === "allowance" ? allowance : cause;
    ended = true;
    stop(fault ? "fault" : "tokens");
    return new Refusal(402, fault ? "Benchgate has ended this trial." : "This trial has reached its limits.");
  }

  function note(message: string): void {
    if (refusals.size < MAX_REFUSALS) refusals.add(message);
  }

  const estimate = ({ target, size }: Call, outputTokens: number): Spend =>
    price(target, estimatedUsage(size.characters, outputTokens * 4));
  /** Text can be twice as dense in tokens as usual, and what looks like an attachment can be text. */
  const atWorst = ({ target, size }: Call, outputTokens: number): Spend =>
    price(target, estimatedUsage(2 * (size.characters + size.attached), outputTokens * 4));

  function count(call: Call, recorded: Omit<RecordedCall, "seen" | "atMs">, paid: Usage | undefined): void {
    const { protocol, atMs } = call;
    const { reply, usage, failure, firstTokenMs } = recorded;
    recorder.add({ ...recorded, seen: seenOf(call), atMs });
    if (failure || protocol.work === "counts") return;
    unanswered = [];
    tally(call, reply, usage, paid, firstTokenMs);
    if (protocol.endpoint === "responses" && (call.link || call.body.store !== false))
      history.remember(call.expanded, reply, paid !== undefined && call.body.store !== false);
  }

  function tally(call: Call, reply: Sent["reply"], usage: Usage, paid: Usage | undefined, firstTokenMs: number): void {
    const { target, protocol, prompt } = call;
    const answer = protocol.answer(reply);
    const cost = price(target, usage, answer);
    budget.charge(cost, paid && (paid === usage ? cost : price(target, paid, answer)));
    const parts = protocol.work === "generates" ? prompt.parts : undefined;
    ledger.add({ model: target.name, parts, answer, usage, cost, firstTokenMs, replayed: !paid });
    if (paid) options.spent?.(budget.paid);
  }

  function answerFrom(recorded: RecordedCall, call: Call): void {
    const { reply, events, failure, waitMs } = recorded;
    count(call, recorded, undefined);
    clock.jump(waitMs);
    if (clock.timedOut) return;
    for (const event of eventsOn(events)) forward(call, event);
    if (failure) reject(call, failure);
    else deliver(call, reply, events.length);
  }

  function reject({ outlet }: Call, { status, body, message }: NonNullable<Sent["failure"]>): void {
    note(`The provider rejected a request. ${message}`);
    outlet.whole(status || 502, body);
  }

  async function answerLive(call: Call): Promise<void> {
    const bodies = call.protocol.endpoint === "responses" ? history.candidates(call.body, call.expanded) : [call.body];
    let checked = 0;
    const mayGoOn = (generated: number): boolean => {
      if (generated - checked < 256) return true;
      const cap = budget.capPassed(estimate(call, generated / 4), true);
      if (cap) end(cap);
      else checked = generated;
      return !cap;
    };
    const stopWaiting = waiting.begin();
    const sent = await live.send(call, bodies, mayGoOn);
    settle(call, sent, stopWaiting());
  }

  function settle(call: Call, sent: Sent, waitMs: number): void {
    const { reply, events, failure, firstTokenMs } = sent;
    if (sent.fault) throw end({ kind: "provider", message: sent.fault });
    const broken = failure && (events.length > 0 || sent.cutOff);
    const paid = usageOf(call, sent);
    if (broken) {
      tally(call, reply, paid, paid, firstTokenMs);
      if (failure.status && call.stream) call.outlet.endStream();
      else call.outlet.cut();
      return;
    }
    const usage = (!failure && replay?.warmed(seenOf(call), paid)) || paid;
    if (!call.outlet.hungUp.aborted || !failure)
      count(call, { reply, events, failure, usage, waitMs, firstTokenMs }, paid);
    if (failure) reject(call, failure);
    else deliver(call, reply, events.length);
  }

  async function handle(incoming: Incoming, outlet: Outlet): Promise<void> {
    if (ended || ++requests > MAX_REQUESTS || recorder.size > MAX_RECORDED) throw end("limit");
    const isWarmUp = incoming.link && incoming.body.generate === false;
    const call = read(incoming.link ? { ...incoming, body: omit(incoming.body, ["generate"]) } : incoming, outlet);
    if (isWarmUp) return warmUp(call);
    const { maxOutput, choices, parts } = call.prompt;
    const generates = call.protocol.work === "generates";
    if (generates) unanswered = parts;
    const oneAnswer = generates ? maxOutput || USUAL_MAX_OUTPUT : 0;
    const least = estimate(call, oneAnswer * Math.max(0, choices - 1));
    if (budget.capPassed(least, false)) throw end("limit");
    const recorded = replay?.take(seenOf(call));
    if (recorded) return answerFrom(recorded, call);
    const release = await budget.reserve(least, atWorst(call, oneAnswer * Math.max(1, choices)));
    if (typeof release === "string") throw end(release);
    try {
      if (ended) throw end("limit");
      if (!outlet.hungUp.aborted) await answerLive(call);
    } finally {
      release();
    }
  }

  /** Codex opens a connection with a request that generates nothing, and then builds on it. */
  function warmUp(call: Call): void {
    const reply = { id: `resp_${randomUUID()}`, object: "response", status: "completed", output: [] };
    history.remember(call.expanded, reply, false);
    deliver(call, reply, 0);
  }

  return {
    async serve(incoming, outlet) {
      try {
        const work = handle(await incoming(), outlet);
        serving.add(work);
        await work.finally(() => serving.delete(work));
      } catch (error) {
        const refusal = error instanceof Refusal ? error : new Refusal(400, messageOf(error));
        note(`The gateway refused a request. ${refusal.message}`);
        outlet.whole(refusal.status, refusal.body);
      }
    },
    async close() {
      const decided = ended;
      ended = true;
      live.end();
      await Promise.allSettled(serving);
      const message = decided ? undefined : await live.lastFault();
      if (message) fault = { kind: "provider", message };
      ledger.addUnanswered(unanswered);
      const recording = recorder.size > 0 ? await recorder.bytes() : undefined;
      return {
        ...ledger.report(),
        paid: budget.paid,
        fault,
        replayed: replay?.report(),
        refusals: [...refusals],
        recording,
      };
    },
  };
}

/** The provider's own count where it finished, and otherwise no less than what crossed the wire. */
function usageOf({ protocol, size }: Call, { reply, generated, failure }: Sent): Usage {
  const { usage, text, reasoning, toolCalls } = protocol.answer(reply);
  if (usage && !failure) return usage;
  const written = text.length + reasoning.length + (toolCalls.length > 0 ? JSON.stringify(toolCalls).length : 0);
  const estimated = estimatedUsage(size.characters, generated || written);
  return usage ? { ...usage, output: Math.max(usage.output, estimated.output) } : estimated;
}

/** Shares out the time in which any call was open, so that calls which overlapped do not count it twice in replay. */
function createWaiting(clock: Clock): { begin(): () => number } {
  let open = 0;
  let sinceS = 0;
  return {
    begin() {
      if (open++ === 0) sinceS = clock.elapsedS();
      return () => {
        open--;
        const fromS = sinceS;
        sinceS = clock.elapsedS();
        return Math.max(0, sinceS - fromS) * 1000;
      };
    },
  };
}
