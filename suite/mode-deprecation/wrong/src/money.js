import { deprecate } from "node:util";

export function formatMoney(cents, { showCents = true } = {}) {
  const digits = showCents ? 2 : 0;
  return `$${(cents / 100).toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

export const money = deprecate(
  (cents, showCents) => formatMoney(cents, { showCents }),
  "money() is deprecated. Use formatMoney().",
  "INVOICES_MONEY",
);
