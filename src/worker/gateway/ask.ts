/** The gateway's own requests: a judge's question, and the probes that show a model's version and its tiers. */
import type { Reservation } from "../../domain/job.ts";
import type { Fault, ModelVersion, Spend } from "../../domain/trial.ts";
import type { Pricer } from "./prices.ts";
import { NATIVE_PROTOCOLS, routeOf } from "./protocols/routes.ts";
import type { ServedModel } from "./settings.ts";
import { createBlame } from "./upstream/blame.ts";
import { controlQuestion } from "./upstream/control.ts";
import { describeFailure, lacksEndpoint } from "./upstream/failures.ts";
import type { Providers } from "./upstream/providers.ts";
import type { RetryOptions } from "./upstream/retry.ts";
import { mostUsage, type SizedRequest, withSize } from "./upstream/usage.ts";

export interface Question {
  system: string;
  prompt: string;
}

export interface AskOptions {
  signal: AbortSignal;
  /** A request is sent only if the most that it can cost is within this. Default: no limit. */
  leftUsd?(): number;
  /** Where to ask for that money first, if it has not been reserved yet. */
  reservation?: Reservation;
  /** Told of each charge. */
  pay?(charged: Spend): void;
}

/** `refused` means that the question itself is at fault, since another as large was answered. */
export type AskResult =
  { text: string; version: ModelVersion; serviceTier?: string } | { fault: Fault } | { refused: string };

/** Room for a reasoning model's thoughts, and within what every chat model allows. */
const ANSWER_TOKENS = 8192;
const NO_MONEY = new Error("The money left for this trial cannot pay for its judge.");

function requestsFor(model: ServedModel, { system, prompt }: Question): SizedRequest[] {
  const protocols = NATIVE_PROTOCOLS[model.provider.dialect].filter(({ work }) => work === "generates");
  return protocols.map((protocol) =>
    withSize({ model, protocol, body: protocol.question(system, prompt, ANSWER_TOKENS), stream: false, headers: {} }),
  );
}

export function mostUsdOf(price: Pricer, model: ServedModel, question: Question): number {
  return Math.max(...requestsFor(model, question).map((request) => price(model, mostUsage(request)).usd));
}

export function ask(providers: Providers, model: ServedModel, question: Question, how: AskOptions): Promise<AskResult> {
  return firstAnswer(providers, requestsFor(model, question), how);
}

/** Asks at `endpoint`, where the model has answered before, or else tries each of its provider's protocols. */
export async function probe(
  providers: Providers,
  model: ServedModel,
  endpoint: string | undefined,
  asking: AskOptions,
): Promise<string> {
  const native = NATIVE_PROTOCOLS[model.provider.dialect];
  const known = endpoint === undefined ? undefined : routeOf(endpoint)?.protocol;
  // An endpoint for compaction or batches takes no plain question, so the usual one of its API stands in.
  const protocols = known ? [native.find((usual) => usual.endpoint === known.endpoint) ?? known] : native;
  const requests = protocols.map((protocol) => controlQuestion(model, protocol));
  const result = await firstAnswer(providers, requests, asking, { answeredBefore: known !== undefined });
  if ("version" in result) return result.version.version;
  throw new Error(causeOf(result));
}

/** Spends a few tokens to learn whether a model is served in its tier. Resolves to why not, or to nothing if it is. */
export async function probeTier(
  providers: Providers,
  model: ServedModel,
  asking: AskOptions,
): Promise<string | undefined> {
  const protocols = NATIVE_PROTOCOLS[model.provider.dialect].filter(({ hasServiceTier }) => hasServiceTier);
  if (protocols.length === 0) return "Benchgate asks for a tier only in OpenAI's protocols.";
  const askAs = (served: ServedModel): Promise<AskResult> =>
    firstAnswer(
      providers,
      protocols.map((protocol) => controlQuestion(served, protocol)),
      asking,
      { answeredBefore: false },
    );
  const tiered = await askAs(model);
  if ("version" in tiered)
    return tiered.serviceTier === model.serviceTier
      ? undefined
      : `It answered in the tier "${tiered.serviceTier || "default"}".`;
  // The tier is to blame only if the same question is answered without it.
  const plain = await askAs({ ...model, serviceTier: undefined });
  if (!("version" in plain)) throw new Error(causeOf(plain));
  return causeOf(tiered);
}

function causeOf(result: { fault: Fault } | { refused: string }): string {
  return "fault" in result ? result.fault.message : result.refused;
}

/** Tries the requests in turn. With `asControl` they cannot be at fault themselves, so no other control is sent. */
async function firstAnswer(
  { price, clientFor }: Providers,
  requests: SizedRequest[],
  { signal, leftUsd, reservation, pay }: AskOptions,
  asControl?: { answeredBefore: boolean },
): Promise<AskResult> {
  const client = clientFor({
    async reserve(request) {
      const mostUsd = price(request.model, mostUsage(request)).usd;
      if (leftUsd && mostUsd > leftUsd()) throw NO_MONEY;
      if (!reservation) return undefined;
      const release = await reservation.cover({ leastUsd: mostUsd, mostUsd, limitUsd: Infinity }, signal);
      if (!release) throw NO_MONEY;
      return release;
    },
    pay: (charged) => pay?.(charged),
  });
  const blame = createBlame(client, signal);
  let first: AskResult | undefined;
  try {
    for (const request of requests) {
      const { model, protocol } = request;
      const controls = asControl ?? blame.controlsFor(request);
      const send: RetryOptions["send"] = () => client.send(request, signal);
      const { reply, failure, fault } = await client.retry({ ...controls, model, send, signal });
      signal.throwIfAborted();
      if (!failure) {
        const { text, version, serviceTier } = protocol.answer(reply);
        return { text, serviceTier, version: { model: model.name, endpoint: protocol.path(model.id), version } };
      }
      first ??= fault ? { fault: { kind: "provider", message: fault } } : { refused: describeFailure(model, failure) };
      // Another protocol can help only if the host lacks this one, or the model does not speak it.
      if (failure.status !== 400 && !lacksEndpoint(failure)) break;
    }
  } catch (error) {
    if (error !== NO_MONEY) throw error;
    return { fault: { kind: "allowance", message: NO_MONEY.message } };
  }
  return first ?? { refused: "No protocol of this provider takes a question." };
}
