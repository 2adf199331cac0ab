import { StockError } from "./errors.js";

/** `stock` is a Map from SKU to { available, reserved }. */
export function receive(stock, sku, count) {
  if (count <= 0) throw new Error("The count must be positive");
  const { available = 0, reserved = 0 } = stock.get(sku) ?? {};
  stock.set(sku, { available: available + count, reserved });
}

export function reserve(stock, sku, count) {
  const level = stock.get(sku);
  if (!level || level.available < count) throw new StockError("RESERVE", `Cannot reserve ${count} of ${sku}`);
  stock.set(sku, { available: level.available - count, reserved: level.reserved + count });
}

export function release(stock, sku, count) {
  const level = stock.get(sku);
  if (!level || level.reserved < count) throw new Error(`Cannot release ${count} of ${sku}`);
  stock.set(sku, { available: level.available + count, reserved: level.reserved - count });
}
