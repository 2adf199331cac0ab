/**
 * The drops that a pass must rule out.
 *
 * A drop on tasks that base reliably passes is the hardest to rule out, since it makes them noisy. Where stored trials
 * say which tasks those are, a failure on one of them counts a little more. That costs a harmless head almost nothing,
 * and makes such a drop look larger than it is. A drop on the other tasks looks no larger, and adds no noise.
 */
import type { Contrast } from "../../stats/contrast.ts";
import { sumOf } from "../../stats/numbers.ts";
import { passesOf, type TaskRecord } from "../../stats/samples.ts";
import { expectedRate } from "./prior.ts";

/** A task is reliable from this expected rate, which takes five passes and no failure. */
const RELIABLE = 0.93;
/** How much more a reliable task counts. With this, every shape of drop that was simulated is missed about as often. */
const EXTRA_WEIGHT = 0.2;
/** About this share of the variance that a drop adds falls on the reliable tasks. */
const SHARE_OF_ADDED = 0.8;

/** A drop of `size`, as a share, and the contrast that is tested for it. */
export interface Drop {
  contrast: Contrast;
  size: number;
}

/** `contrast` is of `records`, which must count by outcome and have their stored trials in use. */
export function dropsToRuleOut(contrast: Contrast, records: readonly TaskRecord[], tolerance: number): Drop[] {
  const rateOf = ({ stored, fresh }: TaskRecord): number =>
    expectedRate(passesOf(stored) + passesOf(fresh), stored.length + fresh.length);
  const reliable = records.filter((record) => record.head.length > 0 && rateOf(record) >= RELIABLE);
  // Under replay a drop adds noise wherever it falls, since pairs agree until then.
  if (reliable.length === 0 || records.some(({ pairs }) => pairs.length > 0)) return [{ contrast, size: tolerance }];

  const change = sumOf(reliable, (record) => passesOf(record.head) / record.head.length - rateOf(record));
  const variance = sumOf(reliable, (record) => {
    const rate = rateOf(record);
    return rate * (1 - rate) * (1 / record.head.length + 1 / (record.stored.length + record.fresh.length));
  });
  const extraVariance = (1 + EXTRA_WEIGHT) ** 2 - 1;
  const weighted = {
    ...contrast,
    change: contrast.change + (EXTRA_WEIGHT * change) / contrast.tasks,
    variance: contrast.variance + (extraVariance * variance) / contrast.tasks ** 2,
  };
  const added = (contrast.varianceIfDropped - contrast.variance) * (1 + SHARE_OF_ADDED * extraVariance);
  const shareOnReliable = sumOf(reliable, rateOf) / sumOf(records, rateOf);
  return [
    // The drop spares the reliable tasks.
    { contrast: { ...weighted, varianceIfDropped: weighted.variance }, size: tolerance },
    // It takes the same share of every task's passes.
    {
      contrast: { ...weighted, varianceIfDropped: weighted.variance + added },
      size: tolerance * (1 + EXTRA_WEIGHT * shareOnReliable),
    },
  ];
}
