/** Every request that reaches a provider is paid for here, whether it is an agent's, a judge's or a control. */
import type { Spend } from "../../../domain/trial.ts";
import type { Pricer } from "../prices.ts";
import type { UpstreamAttempt } from "./attempt.ts";
import { chargedUsage, type Sized } from "./bill.ts";

export interface Purse {
  /** Throws unless there is money left to send this. */
  afford(request: Sized): void;
  pay(charged: Spend): void;
}

export type Payer = (request: Sized, send: () => Promise<UpstreamAttempt>) => Promise<UpstreamAttempt>;

export function createPayer(price: Pricer, purse: Purse): Payer {
  return async (request, send) => {
    purse.afford(request);
    const attempt = await send();
    const usage = chargedUsage(request, attempt);
    if (usage) {
      const { tokens, usd } = price(request.target, usage, request.protocol.answer(attempt.reply));
      purse.pay({ tokens, usd });
    }
    return attempt;
  };
}
