import { t } from "./t.js";

export function cartLines(locale, name, items) {
  const greeting = t(locale, "header.greeting", { name });
  if (items.length === 0) return [greeting, t(locale, "cart.empty")];
  return [greeting, ...items.map((item) => t(locale, "cart.remove", { item }))];
}
