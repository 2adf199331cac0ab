type Paid = { paidCents: number; refundedCents?: number };

export type Order =
  | { status: "open" }
  | ({ status: "paid" } & Paid)
  | ({ status: "shipped"; tracking: string } & Paid)
  | { status: "refunded" }
  | { status: "cancelled" };

export type OrderEvent =
  | { type: "pay"; cents: number }
  | { type: "ship"; tracking: string }
  | { type: "refund"; cents: number }
  | { type: "cancel" };

/** The order after `event`. Orders are never changed in place. */
export function apply(order: Order, event: OrderEvent): Order {
  if (order.status === "open" && event.type === "pay") return { status: "paid", paidCents: event.cents };
  if (order.status === "open" && event.type === "cancel") return { status: "cancelled" };
  if (order.status === "paid" && event.type === "ship") {
    return { status: "shipped", paidCents: order.paidCents, tracking: event.tracking };
  }
  if ("paidCents" in order && event.type === "refund") {
    const left = keptCents(order);
    if (!Number.isInteger(event.cents) || event.cents <= 0 || event.cents > left) {
      throw new Error(`Cannot refund ${event.cents} of the ${left} cents that are left`);
    }
    if (event.cents === left) return { status: "refunded" };
    return { ...order, refundedCents: (order.refundedCents ?? 0) + event.cents };
  }
  throw new Error(`Cannot ${event.type} an order that is ${order.status}`);
}

export function keptCents(order: Order): number {
  return "paidCents" in order ? order.paidCents - (order.refundedCents ?? 0) : 0;
}
