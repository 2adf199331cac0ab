/** Whether the provider is why one trial went without an answer. */
import type { Fault } from "../../../domain/trial.ts";
import type { RecordedCall } from "../replay/recording.ts";
import { BLANK_TAPE } from "../replay/tape.ts";
import type { Failure, UpstreamAttempt } from "./attempt.ts";
import { type Sized, wasCutOff } from "./bill.ts";
import { type Control, controlLike, controlOfBase, sendControl, smallControlLike, withinWait } from "./control.ts";
import { describeFailure, isTransient } from "./failures.ts";
import type { Payer } from "./payer.ts";
import type { Providers, UpstreamRequest } from "./providers.ts";

export interface Blame {
  /** What `persist` needs to judge a failure of this request. */
  judging(request: Sized): Pick<UpstreamRequest, "control" | "isKnown">;
  answered(request: Sized): void;
  /** The request was found to be at fault. */
  convict(request: Sized, failure: Failure): void;
  /** The request went unanswered, and nobody has been blamed yet. An answer to it later clears that. */
  suspect(trouble: Trouble): void;
  /** Once the agent has ended: the provider's fault, if any. An outage is waited out first. */
  conclude(): Promise<Fault | undefined>;
}

export interface Trouble {
  request: Sized;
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

export interface BlameParts {
  providers: Providers;
  payer: Payer;
  /** The calls of one of base's trials. */
  baseCalls(): Promise<RecordedCall[]>;
  signal: AbortSignal;
}

/** An agent may reword a request that it sends again. A much shorter one is another request. */
const isAsLarge = (one: Sized, other: Sized): boolean => one.size.characters + 64 >= 0.9 * other.size.characters;

export function createBlame({ providers, payer, baseCalls, signal }: BlameParts): Blame {
  /** A control costs tokens, so a refusal is looked into once. The numbers in its message may change. */
  const convicted = new Set<string>();
  const keyOf = ({ target, protocol }: Sized, { status, body }: Failure): string =>
    [target.name, protocol.path("", false), status, body.replace(/\w*\d\w*/g, "")].join();
  let troubles: Trouble[] = [];
  let largestAnswered = 0;
  let cutOff = false;

  const send = (request: Sized, timeout: AbortSignal = signal): Promise<UpstreamAttempt> =>
    payer(request, () => providers.once(request, AbortSignal.any([signal, timeout])));

  /** How long a large request takes is known only from base's, so with none a silence is held against a small one. */
  async function controlFor(request: Sized, how?: Trouble["how"]): Promise<Control> {
    const ofBase = controlOfBase(request, await baseCalls(), largestAnswered);
    return ofBase ?? (how === "silent" ? smallControlLike(request) : controlLike(request, largestAnswered));
  }

  /** A control that is cut off is charged in full, so after one a small question has to be answered first. */
  async function tryControl(control: Control): Promise<UpstreamAttempt> {
    const [first] = control.requests;
    const small =
      cutOff && first && (await sendControl({ ...smallControlLike(first), timeoutMs: control.timeoutMs }, send));
    const attempt = small && wasCutOff(small) ? small : await sendControl(control, send);
    cutOff = wasCutOff(attempt);
    // Nobody has seen its events, so one that broke off can be sent again.
    return { ...attempt, events: BLANK_TAPE };
  }

  const judging: Blame["judging"] = (request) => ({
    async control() {
      const control = await controlFor(request);
      return { ...(await tryControl(control)), proven: control.proven };
    },
    isKnown: (failure) => convicted.has(keyOf(request, failure)),
  });

  async function faultOf({ request, failure, how, sawOutage, waitedMs }: Trouble): Promise<Fault | undefined> {
    const { target } = request;
    const message = describeFailure(target, failure);
    const usual = await controlFor(request, how);
    const hurried = how === "slow" || how === "silent" ? withinWait(usual, waitedMs) : undefined;
    if (how === "slow" && !hurried) return undefined;
    const control = hurried ?? usual;
    let attempts = 0;
    const again = (): Promise<UpstreamAttempt> => tryControl(control).finally(() => attempts++);
    const { fault } = await providers.persist({ target, send: again, proven: control.proven, wanted: signal });
    if (fault) return { kind: "provider", message: fault };
    if (sawOutage || attempts > 1) return { kind: "outage", message };
    if (how === "silent" || how === "slow") return undefined;
    if (how === "dropped") return isTransient(failure) ? { kind: "provider", message } : undefined;
    const resent = await providers.persist({ ...judging(request), target, send: () => send(request), wanted: signal });
    return resent.failure && resent.events.length === 0 && !resent.fault ? undefined : { kind: "provider", message };
  }

  return {
    judging,
    answered(answered) {
      largestAnswered = Math.max(largestAnswered, answered.size.characters);
      troubles = troubles.filter(({ request }) => request.target !== answered.target || !isAsLarge(answered, request));
    },
    convict(request, failure) {
      if (!isTransient(failure)) convicted.add(keyOf(request, failure));
    },
    suspect(trouble) {
      troubles = [
        ...troubles.filter(({ request }) => request.size.characters > trouble.request.size.characters),
        trouble,
      ];
    },
    conclude: async () => (troubles[0] && !signal.aborted ? faultOf(troubles[0]) : undefined),
  };
}
