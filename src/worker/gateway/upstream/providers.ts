/** The worker's connections to providers. Every request is sent and paid for here: an agent's, a judge's or a control. */
import type { Spend } from "../../../domain/trial.ts";
import type { Pricer } from "../prices.ts";
import { loadPricer } from "../prices.ts";
import type { GatewaySettings } from "../settings.ts";
import { type AttemptListener, attemptOverHttp, type UpstreamAttempt } from "./attempt.ts";
import type { Retry } from "./retry.ts";
import { chargedUsage, type SizedRequest } from "./usage.ts";

export interface Providers {
  price: Pricer;
  clientFor(spender: Spender): ProviderClient;
  close(): Promise<void>;
}

export interface ProviderClient {
  /** Makes one attempt, and pays for it. */
  send(request: SizedRequest, signal: AbortSignal, options?: SendOptions): Promise<UpstreamAttempt>;
  retry: Retry;
}

/** Whoever pays: a trial, a judge or a probe. */
interface Spender {
  /** Throws unless there is money left to send this. */
  checkFunds(request: SizedRequest): void;
  pay(charged: Spend): void;
}

export interface SendOptions extends AttemptListener {
  /** Tried first. If it resolves to nothing, the request goes over HTTP. */
  overWebSocket?(): Promise<UpstreamAttempt | undefined> | undefined;
}

export async function connectProviders(prices: GatewaySettings["prices"], retry: Retry): Promise<Providers> {
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  const [direct, proxied] = [new Agent(), new EnvHttpProxyAgent()];
  const price = await loadPricer(prices);

  const clientFor = (spender: Spender): ProviderClient => ({
    retry,
    async send(request, signal, options = {}) {
      spender.checkFunds(request);
      const dispatcher = request.model.provider.url.startsWith("https:") ? proxied : direct;
      const attempt =
        (await options.overWebSocket?.()) ?? (await attemptOverHttp(dispatcher, request, signal, options));
      const usage = chargedUsage(request, attempt);
      if (usage) {
        const { tokens, usd } = price(request.model, usage, request.protocol.answer(attempt.reply));
        spender.pay({ tokens, usd });
      }
      return attempt;
    },
  });

  return { price, clientFor, close: async () => void (await Promise.all([direct.destroy(), proxied.destroy()])) };
}
