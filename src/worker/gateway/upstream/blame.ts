/** Whether the provider is why one trial went without an answer. */
import type { Fault } from "../../../domain/trial.ts";
import { NO_EVENTS } from "../replay/packed-events.ts";
import { type RecordedCall, readRecording } from "../replay/recording.ts";
import type { UpstreamAttempt } from "./attempt.ts";
import { type Control, controlFromBase, controlLike, sendControl, smallControlLike, withinWait } from "./control.ts";
import { describeFailure, type Failure, isTransient } from "./failures.ts";
import type { ProviderClient } from "./providers.ts";
import type { RetryOptions } from "./retry.ts";
import { longestSilenceMs, tierOf } from "./service-tier.ts";
import { type SizedRequest, wasCutOff } from "./usage.ts";

export interface Blame {
  /** What `retry` needs to tell whether a failure is this request's fault. */
  controlsFor(request: SizedRequest): Pick<RetryOptions, "sendControl" | "isRequestsFault">;
  /** An answer clears the provider of each unanswered request to that model that was no larger. */
  noteAnswered(answered: SizedRequest): void;
  noteUnanswered(latest: UnansweredRequest): void;
  noteRequestsFault(request: SizedRequest, failure: Failure): void;
  /** Once the agent has ended, gives the provider's fault, if there is one. An outage is waited out first. */
  conclude(): Promise<Fault | undefined>;
}

/** A request that got no whole answer, and for which nobody has been blamed yet. */
interface UnansweredRequest {
  request: SizedRequest;
  failure: Failure;
  /**
   * The provider `dropped` a stream; the agent `left` during retries; the provider was `silent` to the trial's end, or
   * so `slow` that the agent hung up.
   */
  how: "dropped" | "left" | "silent" | "slow";
  /** How long the agent had waited when it hung up. */
  waitedMs?: number;
  sawOutage?: boolean;
}

/**
 * An agent that waited this long for a slower tier would usually have had its answer from the standard one. It is a
 * judgement: with a lower value, a call that an agent leaves open as it ends would more often cost a second trial.
 */
const PATIENT_MS = 60_000;

/** An agent may reword a request that it sends again, so one that is about a tenth shorter still counts as the same. */
const isAsLarge = (one: SizedRequest, other: SizedRequest): boolean =>
  one.size.characters + 64 >= 0.9 * other.size.characters;

/** The numbers in a provider's message may change from one refusal to the next. */
const refusalKey = ({ model, protocol }: SizedRequest, { status, body }: Failure): string =>
  [model.name, protocol.path(""), status, body.replace(/\w*\d\w*/g, "")].join();

export function createBlame(
  client: ProviderClient,
  signal: AbortSignal,
  baseRecording?: () => Promise<Uint8Array>,
): Blame {
  /** A control costs tokens, so each refusal is looked into only once. */
  const requestsFaults = new Set<string>();
  /** The largest comes first. */
  let unanswered: UnansweredRequest[] = [];
  let largestAnswered = 0;
  let controlWasCutOff = false;
  let baseCalls: Promise<RecordedCall[]> | undefined;

  const send = (request: SizedRequest, timeoutMs?: number): Promise<UpstreamAttempt> =>
    client.send(request, signal, { timeoutMs });
  const readBaseCalls = async (): Promise<RecordedCall[]> =>
    baseRecording ? (await readRecording(await baseRecording())).calls : [];

  async function chooseControl(request: SizedRequest, wasSilent = false): Promise<Control> {
    baseCalls ??= readBaseCalls().catch(() => []);
    const fromBase = controlFromBase(request, await baseCalls, largestAnswered);
    // Only base's recording says how long a large request takes, so without one a silence is compared with a small one.
    const control = fromBase ?? (wasSilent ? smallControlLike(request) : controlLike(request, largestAnswered));
    return tierOf(request) ? { ...control, timeoutMs: longestSilenceMs(request) } : control;
  }

  /** A control that is cut off is charged in full, so after one a small question has to be answered first. */
  async function tryControl(control: Control): Promise<UpstreamAttempt> {
    const [first] = control.requests;
    const small =
      controlWasCutOff && first && (await sendControl(smallControlLike(first).requests, control.timeoutMs, send));
    const attempt = small && wasCutOff(small) ? small : await sendControl(control.requests, control.timeoutMs, send);
    controlWasCutOff = wasCutOff(attempt);
    // Nobody has seen its events, so one that broke off can be sent again.
    return { ...attempt, events: NO_EVENTS };
  }

  function controlsFor(request: SizedRequest): Pick<RetryOptions, "sendControl" | "isRequestsFault"> {
    return {
      async sendControl() {
        const control = await chooseControl(request);
        return { failure: (await tryControl(control)).failure, answeredBefore: control.answeredBefore };
      },
      isRequestsFault: (failure) => requestsFaults.has(refusalKey(request, failure)),
    };
  }

  async function faultFor(largest: UnansweredRequest): Promise<Fault | undefined> {
    const { request, failure, how, sawOutage, waitedMs } = largest;
    const { model } = request;
    const message = describeFailure(model, failure);
    const wasWaiting = how === "slow" || how === "silent";
    if (wasWaiting && tierOf(request) && (waitedMs ?? 0) >= PATIENT_MS) return { kind: "outage", message };
    const usual = await chooseControl(request, how === "silent");
    const hurried = wasWaiting ? withinWait(usual, waitedMs) : undefined;
    // Unless base was answered well within the agent's wait, the agent was merely impatient.
    if (how === "slow" && !hurried) return undefined;

    let attempts = 0;
    const sendAgain = (): Promise<UpstreamAttempt> => tryControl(hurried ?? usual).finally(() => attempts++);
    const { fault } = await client.retry({ model, send: sendAgain, answeredBefore: usual.answeredBefore, signal });
    if (fault) return { kind: "provider", message: fault };
    if (sawOutage || attempts > 1) return { kind: "outage", message };

    // The control was answered at once, so the provider is up.
    if (wasWaiting) return undefined;
    if (how === "dropped") return isTransient(failure) ? { kind: "provider", message } : undefined;
    // The agent left during the retries, so they are finished here to learn whether its request was at fault.
    const resent = await client.retry({ ...controlsFor(request), model, send: () => send(request), signal });
    return resent.failure && resent.events.length === 0 && !resent.fault ? undefined : { kind: "provider", message };
  }

  return {
    controlsFor,
    noteAnswered(answered: SizedRequest): void {
      largestAnswered = Math.max(largestAnswered, answered.size.characters);
      unanswered = unanswered.filter(
        ({ request }) => request.model.name !== answered.model.name || !isAsLarge(answered, request),
      );
    },
    noteUnanswered(latest: UnansweredRequest): void {
      const larger = unanswered.filter(({ request }) => request.size.characters > latest.request.size.characters);
      unanswered = [...larger, latest];
    },
    noteRequestsFault(request: SizedRequest, failure: Failure): void {
      if (!isTransient(failure)) requestsFaults.add(refusalKey(request, failure));
    },
    conclude: async () => (unanswered[0] && !signal.aborted ? faultFor(unanswered[0]) : undefined),
  };
}
