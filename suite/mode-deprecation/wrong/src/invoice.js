import { formatMoney } from "./money.js";

export function invoiceLines(items) {
  return items.map(({ name, cents }) => `${name} ${formatMoney(cents)}`);
}
