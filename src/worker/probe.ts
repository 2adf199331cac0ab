import type { JobContext, ProbeResult, ProbeSpec } from "../domain/job.ts";
import { addSpend, latestVersions, NO_SPEND, type Spend } from "../domain/trial.ts";
import type { Gateway } from "./gateway/gateway.ts";

/** Learns which version of each model answers now. Rejects with the cause if one does not. */
export async function probeModels(
  gateway: Gateway,
  { models }: ProbeSpec,
  { signal, spent }: JobContext,
): Promise<ProbeResult> {
  let paid = NO_SPEND;
  const pay = (charged: Spend): void => {
    paid = addSpend(paid, charged);
    spent?.(paid);
  };
  const versions = [];
  for (const { model, endpoint } of models)
    versions.push({ model, endpoint, version: await gateway.probe(model, endpoint, { signal, pay }) });
  return { versions: latestVersions(versions), paid };
}
