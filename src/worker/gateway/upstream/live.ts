/** One live call: streams the provider's answer to the agent, and keeps retries off the agent's clock. */
import { forwardEvent, type ModelCall } from "../call.ts";
import type { Clock } from "../clock.ts";
import type { Json } from "../json.ts";
import type { StreamEvent } from "../protocols/protocol.ts";
import type { UpstreamAttempt } from "./attempt.ts";
import type { Blame } from "./blame.ts";
import { type Failure, isOverload } from "./failures.ts";
import type { ProviderClient, SendOptions } from "./providers.ts";
import type { FinalAttempt } from "./retry.ts";
import { tierOf } from "./service-tier.ts";

/** An answer is read to its end even if the agent hangs up, since it is paid for. */
export type LiveSender = (call: ModelCall, body: Json, mayGoOn: (generated: number) => boolean) => Promise<LiveAttempt>;

interface LiveAttempt extends FinalAttempt {
  /** The gateway broke it off. */
  cutOff: boolean;
  /** The agent had left before anybody was blamed for `failure`. */
  abandoned: boolean;
  /** The agent hung up, and the answer came only later. */
  late: boolean;
  firstTokenMs: number;
}

/** A silence that took less than this share of a trial is not taken for the reason why its time ran out. */
const NOTABLE_SILENCE = 0.1;
/** An agent may hang up once it has the text, a moment before the answer ends. */
const LAST_EVENTS_MS = 250;
const TOO_SLOW: Failure = { status: 0, message: "it took longer than the agent waits", body: "" };

/** No attempt starts after `agentEnded`, and `graceOver` cuts off those that are still running. */
export function createLiveSender(
  client: ProviderClient,
  blame: Blame,
  clock: Clock,
  agentEnded: AbortSignal,
  graceOver: AbortSignal,
): LiveSender {
  return async (call, body, mayGoOn) => {
    agentEnded.throwIfAborted();
    const overBudget = new AbortController();
    const cutOff = AbortSignal.any([overBudget.signal, graceOver]);
    const abandoned = AbortSignal.any([call.response.hungUp, agentEnded]);
    // The first two are of the latest attempt.
    let [startedAt, heardAt] = [performance.now(), performance.now()];
    let firstTokenAt: number | undefined;
    let hungUpAt: number | undefined;
    call.response.hungUp.addEventListener("abort", () => {
      hungUpAt = performance.now();
    });
    let offTheClockMs = 0;

    function onHeaders(headers: Record<string, string>): void {
      call.response.headers = headers;
    }

    function onEvent(event: StreamEvent, generated: number): void {
      heardAt = performance.now();
      if (generated > 0) firstTokenAt ??= heardAt;
      if (mayGoOn(generated)) forwardEvent(call, event);
      else overBudget.abort();
    }

    function onSend(): void {
      [startedAt, heardAt] = [performance.now(), performance.now()];
    }

    function send(): Promise<UpstreamAttempt> {
      const request = { ...call, body };
      const overWebSocket: SendOptions["overWebSocket"] = () =>
        call.webSocket?.send(request, call.body, cutOff, onEvent);
      return client.send(request, cutOff, { abandoned, onSend, onHeaders, onEvent, overWebSocket });
    }

    /** Failed attempts, controls and backoff are taken off the agent's clock. */
    function onWait(attemptMs: number): () => void {
      // The clock stood still during an attempt in a slower tier.
      const wastedMs = tierOf(call) ? 0 : attemptMs;
      const since = Date.now();
      const resume = clock.pause();
      clock.jump(-wastedMs);
      return () => {
        offTheClockMs += wastedMs + Date.now() - since;
        resume();
      };
    }

    const controls = blame.controlsFor(call);
    const result = await client.retry({ ...controls, model: call.model, send, signal: abandoned, onWait });
    const { failure, fault, sawOutage, events } = result;
    const waitedMs = hungUpAt && hungUpAt - startedAt;
    const late = waitedMs !== undefined && result.durationMs > waitedMs + LAST_EVENTS_MS;
    const firstTokenMs = (firstTokenAt ?? performance.now()) - startedAt;
    const sent = { ...result, cutOff: cutOff.aborted, abandoned: abandoned.aborted, late, firstTokenMs };
    if (fault) return sent;

    const unanswered = { request: { ...call, body: call.expanded }, waitedMs };
    if (!failure) {
      if (late) blame.noteUnanswered({ ...unanswered, failure: TOO_SLOW, how: "slow" });
      else blame.noteAnswered(call);
    } else if (sent.cutOff) {
      const isSilent = performance.now() - heardAt > NOTABLE_SILENCE * 1000 * clock.elapsedS();
      if (sawOutage || (isSilent && !overBudget.signal.aborted))
        blame.noteUnanswered({ ...unanswered, failure, sawOutage, how: "silent" });
    } else if (events.length > 0 || sent.abandoned) {
      blame.noteUnanswered({ ...unanswered, failure, sawOutage, how: events.length > 0 ? "dropped" : "left" });
    } else {
      blame.noteRequestsFault(call, failure);
      if (!sawOutage && !isOverload(failure)) {
        // The time goes back on the clock, or an agent could buy time with a request that it knows to fail.
        clock.jump(offTheClockMs);
        sent.durationMs += offTheClockMs;
      }
    }
    return sent;
  };
}
