/** Small drops that each pass can add up. This holds the default branch against an anchor, from trials already paid for. */
import type { Counts, Finding } from "../domain/verdict.ts";
import { sumOf } from "./numbers.ts";

/** The latest merges are pooled, since one assessment alone often looks low by chance. */
const POOLED_MERGES = 3;

/**
 * Whether the branch looks lower than the anchor by `tolerance` points, so that an assessment should confirm it.
 * `anchor` is the latest finding whose base is the anchor, and `merged` those of the PRs since then, oldest first.
 */
export function looksDeclined(anchor: Finding, merged: readonly Finding[], tolerance: number): boolean {
  const before = new Map(anchor.tasks.map(({ name, base }) => [name, rateOf(base)]));
  const changes = merged.slice(-POOLED_MERGES).flatMap(({ tasks }) => {
    const each = tasks.map(({ name, head }) => rateOf(head) - (before.get(name) ?? Number.NaN));
    return each.filter((change) => !Number.isNaN(change));
  });
  return changes.length > 0 && (-100 * sumOf(changes, Number)) / changes.length >= tolerance;
}

function rateOf({ passed, failed }: Counts): number {
  return passed / (passed + failed);
}

/**
 * Whether an assessment of the tip against the anchor confirms a decline. Its own verdict is not enough: the tip was
 * picked for looking low, and its trials count again.
 */
export function confirmsDecline({ reasons, passRate }: Finding): boolean {
  const fell = reasons.some(({ kind }) => kind === "pass-rate-fell" || kind === "task-broken");
  return fell && passRate !== undefined && -passRate.change >= passRate.tolerance && passRate.interval.high < 0;
}
