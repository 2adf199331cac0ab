import type { Order } from "./order.js";

export function label(order: Order): string {
  switch (order.status) {
    case "open":
      return "Awaiting payment";
    case "paid":
      return "Being packed";
    case "shipped":
      return `Shipped (${order.tracking})`;
    default:
      return "Cancelled";
  }
}
