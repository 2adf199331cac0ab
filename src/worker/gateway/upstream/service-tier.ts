/** The tier that a policy asks for. It is added as a request is sent, so no recording holds it. */
import type { ServiceTier } from "../../../domain/policy/model-access.ts";
import type { Json } from "../json.ts";
import type { Protocol } from "../protocols/protocol.ts";
import type { ServedModel } from "../settings.ts";

type Destination = { model: ServedModel; protocol: Protocol };

/** Ten minutes is how long OpenAI's and Anthropic's own SDKs wait. OpenAI's examples for flex wait fifteen. */
const SILENCE_MS = { standard: 600_000, flex: 900_000 };

export function tierOf({ model, protocol }: Destination): ServiceTier | undefined {
  return protocol.hasServiceTier ? model.serviceTier : undefined;
}

export function withTier(destination: Destination, body: Json): Json {
  const tier = tierOf(destination);
  return tier ? { ...body, service_tier: tier } : body;
}

/** How long a provider may send nothing. */
export function longestSilenceMs(destination: Destination): number {
  return SILENCE_MS[tierOf(destination) ?? "standard"];
}
