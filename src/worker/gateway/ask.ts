/** The gateway's own requests: a judge's question, and the small one that shows which version of a model answers. */
import type { Fault, ModelVersion, Spend } from "../../domain/trial.ts";
import type { Pricer } from "./prices.ts";
import type { ModelAnswer, Protocol } from "./protocols/protocol.ts";
import { NATIVE, routeOf } from "./protocols/routes.ts";
import type { ServedModel } from "./settings.ts";
import { mostUsage, type Sized, sized } from "./upstream/bill.ts";
import { createBlame } from "./upstream/blame.ts";
import { smallControl } from "./upstream/control.ts";
import { describeFailure, isTurnedDown } from "./upstream/failures.ts";
import { createPayer } from "./upstream/payer.ts";
import type { Providers } from "./upstream/providers.ts";

export interface Upstream {
  providers: Providers;
  price: Pricer;
}

export interface Question {
  system: string;
  prompt: string;
}

export interface Asking {
  signal: AbortSignal;
  /** A request is sent only if the most that it can cost is within this. Default: no limit. */
  leftUsd?(): number;
  /** Told of each charge. */
  pay?(charged: Spend): void;
}

/** `refused` is the question's own fault, since another as large was answered. */
export type Asked = { text: string; version: ModelVersion } | { fault: Fault } | { refused: string };

/** Room for a reasoning model's thoughts, and within what every chat model allows. */
const ANSWER_TOKENS = 8192;
const NO_MONEY = new Error("The money left for this trial cannot pay for its judge.");

function requestsOf(target: ServedModel, { system, prompt }: Question): Sized[] {
  return NATIVE[target.provider.dialect]
    .filter(({ work }) => work === "generates")
    .map((protocol) =>
      sized({ target, protocol, body: protocol.question(system, prompt, ANSWER_TOKENS), stream: false, headers: {} }),
    );
}

export function mostUsdOf(price: Pricer, target: ServedModel, question: Question): number {
  return Math.max(...requestsOf(target, question).map((request) => price(target, mostUsage(request)).usd));
}

export function ask(reach: Upstream, target: ServedModel, question: Question, asking: Asking): Promise<Asked> {
  return firstAnswer(reach, requestsOf(target, question), asking, "judged");
}

/** At `endpoint`, where the model has answered before, or else wherever it does. */
export function probe(
  reach: Upstream,
  target: ServedModel,
  endpoint: string | undefined,
  asking: Asking,
): Promise<Asked> {
  const protocol = endpoint === undefined ? undefined : routeOf(endpoint)?.protocol;
  const { requests } = smallControl(target, protocol && [plainOf(protocol, target)]);
  return firstAnswer(reach, requests, asking, protocol ? "proven" : "unproven");
}

/** An endpoint for compaction or batches takes no plain question, so the usual one of its protocol stands in. */
function plainOf(protocol: Protocol, { provider }: ServedModel): Protocol {
  return NATIVE[provider.dialect].find(({ endpoint }) => endpoint === protocol.endpoint) ?? protocol;
}

/** Each request is sent only if the one before was turned down. Only a `judged` one can itself be at fault. */
async function firstAnswer(
  { providers, price }: Upstream,
  requests: Sized[],
  { signal, leftUsd, pay }: Asking,
  kind: "judged" | "proven" | "unproven",
): Promise<Asked> {
  const payer = createPayer(price, {
    afford(request) {
      if (leftUsd && price(request.target, mostUsage(request)).usd > leftUsd()) throw NO_MONEY;
    },
    pay: (charged) => pay?.(charged),
  });
  const blame = createBlame({ providers, payer, baseCalls: async () => [], signal });
  let first: Asked | undefined;
  try {
    for (const request of requests) {
      const { target, protocol } = request;
      const send = (): ReturnType<typeof payer> => payer(request, () => providers.once(request, signal));
      const control = kind === "judged" ? blame.judging(request) : { proven: kind === "proven" };
      const { reply, failure, fault } = await providers.persist({ ...control, target, send, wanted: signal });
      signal.throwIfAborted();
      if (!failure) return askedOf(request, protocol.answer(reply));
      first ??= fault ? { fault: { kind: "provider", message: fault } } : { refused: describeFailure(target, failure) };
      if (!isTurnedDown(failure)) break;
    }
  } catch (error) {
    if (error !== NO_MONEY) throw error;
    return { fault: { kind: "allowance", message: NO_MONEY.message } };
  }
  return first ?? { refused: "No protocol of this provider takes a question." };
}

function askedOf({ target, protocol }: Sized, { text, version }: ModelAnswer): Asked {
  return { text, version: { model: target.name, endpoint: protocol.path(target.model, false), version } };
}
