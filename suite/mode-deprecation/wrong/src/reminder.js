import { formatMoney } from "./money.js";

export function reminder(customer, cents) {
  return `${customer}, about ${formatMoney(cents, { showCents: false })} is overdue.`;
}
