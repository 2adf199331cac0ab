/** `stock` is a Map from SKU to { available, reserved }. */
export function receive(stock, sku, count) {
  if (count <= 0) throw new Error("The count must be positive");
  const { available = 0, reserved = 0 } = stock.get(sku) ?? {};
  stock.set(sku, { available: available + count, reserved });
}
