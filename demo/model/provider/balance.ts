/** An account's credit, counted in tokens, and how two services refuse a request that it does not cover. */
import { ProviderError } from "./protocol.ts";

/** What OpenRouter reserves, on many models, for a request that sets no limit on its output. */
const DEFAULT_MAX_OUTPUT = 65_536;

export interface Balance {
  /** Each answer takes its input and output from these. */
  tokens: number;
  /**
   * `openrouter` answers 402 unless the balance covers the prompt and the most that the request may write, so a small
   * request still passes. `litellm` answers 400 to every request once the balance is spent.
   */
  style: "openrouter" | "litellm";
}

/** Not counted among the invalid requests, even when its status is 400. */
export class OutOfCredit extends ProviderError {}

export function checkCredit({ tokens, style }: Balance, prompt: number, maxOutput: number = DEFAULT_MAX_OUTPUT): void {
  if (style === "litellm" && tokens <= 0) throw new OutOfCredit("Budget has been exceeded!", 400, "budget_exceeded");
  if (style === "openrouter" && prompt + maxOutput > tokens)
    throw new OutOfCredit(
      "This request requires more credits, or fewer max_tokens. " +
        `You requested up to ${maxOutput} tokens, but can only afford ${Math.max(0, tokens - prompt)}.`,
      402,
    );
}
