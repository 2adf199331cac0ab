import type { Order } from "./order.js";

export function revenueCents(orders: Order[]): number {
  return orders.reduce((sum, order) => sum + ("paidCents" in order ? order.paidCents : 0), 0);
}
