export type Order =
  | { status: "open" }
  | { status: "paid"; paidCents: number }
  | { status: "shipped"; paidCents: number; tracking: string }
  | { status: "cancelled" };

export type OrderEvent = { type: "pay"; cents: number } | { type: "ship"; tracking: string } | { type: "cancel" };

/** The order after `event`. Orders are never changed in place. */
export function apply(order: Order, event: OrderEvent): Order {
  if (order.status === "open" && event.type === "pay") return { status: "paid", paidCents: event.cents };
  if (order.status === "open" && event.type === "cancel") return { status: "cancelled" };
  if (order.status === "paid" && event.type === "ship") {
    return { status: "shipped", paidCents: order.paidCents, tracking: event.tracking };
  }
  throw new Error(`Cannot ${event.type} an order that is ${order.status}`);
}
