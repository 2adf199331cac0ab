import { money } from "./money.js";

export function invoiceLines(items) {
  return items.map(({ name, cents }) => `${name} ${money(cents, true)}`);
}
