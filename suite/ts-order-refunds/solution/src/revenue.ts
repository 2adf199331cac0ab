import { keptCents, type Order } from "./order.js";

export function revenueCents(orders: Order[]): number {
  return orders.reduce((sum, order) => sum + keptCents(order), 0);
}
