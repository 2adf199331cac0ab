import type { Spend } from "../../domain/trial.ts";
import type { ModelAnswer, TokenUsage } from "./protocols/protocol.ts";
import type { GatewaySettings, Rates, ServedModel } from "./settings.ts";

export interface Cost extends Spend {
  /** False where `usd` is at the assumed price, which counts against limits and is never reported as a cost. */
  priced: boolean;
}

export type Pricer = (model: ServedModel, usage: TokenUsage, answer?: Partial<ModelAnswer>) => Cost;

/** A large model's price, since the models that the price list lacks are mostly the newest. */
const ASSUMED: Rates = { input: 5, cached: 0.5, written: 6.25, output: 25 };

export async function loadPricer(prices: GatewaySettings["prices"]): Promise<Pricer> {
  // The list is a megabyte of code, which a command that calls no model should not load.
  const { calcPrice } = await import("@pydantic/genai-prices");
  return (model, usage, answer) => {
    const providerId = model.provider.name === "gemini" ? "google" : model.provider.name;
    const priceContext = answer?.serviceTier ? { service_tier: answer.serviceTier } : undefined;
    const listed = (id: string): number | undefined =>
      calcPrice(unitsOf(usage), id, { providerId, priceContext })?.total_price;
    const own = prices[model.name];
    // An Azure deployment has a name of the operator's choice, and only its answer tells the model.
    const usd = own ? usdAt(own, usage) : (listed(model.id) ?? (answer?.version ? listed(answer.version) : undefined));
    const tokens = usage.input + usage.output;
    return { tokens, usd: usd ?? usdAt(prices["*"] ?? ASSUMED, usage), priced: usd !== undefined };
  };
}

/** Usage that no provider reported, at the usual four characters a token. */
export function estimatedUsage(inputCharacters: number, outputCharacters: number): TokenUsage {
  const [input, output] = [Math.ceil(inputCharacters / 4), Math.ceil(outputCharacters / 4)];
  return { input, cached: 0, written: 0, output, reasoning: 0 };
}

/** The price list throws on parts that exceed their whole, which some hosts report. */
function unitsOf(usage: TokenUsage): Record<string, number> {
  const written = Math.min(usage.written, usage.input);
  return {
    input_tokens: usage.input,
    cache_read_tokens: Math.min(usage.cached, usage.input - written),
    cache_write_tokens: written,
    cache_write_1h_tokens: Math.min(usage.writtenForAnHour ?? 0, written),
    output_tokens: usage.output,
    web_searches: usage.webSearches ?? 0,
  };
}

function usdAt(rates: Rates, { input, cached, written, output }: TokenUsage): number {
  const fresh = Math.max(0, input - cached - written) * rates.input;
  const reused = cached * (rates.cached ?? rates.input) + written * (rates.written ?? rates.input);
  return (fresh + reused + output * rates.output) / 1e6;
}
