import { money } from "./money.js";

export function reminder(customer, cents) {
  return `${customer}, about ${money(cents)} is overdue.`;
}
