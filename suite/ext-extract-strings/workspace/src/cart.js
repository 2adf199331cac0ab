import { t } from "./t.js";

export function cartLines(locale, name, items) {
  const greeting = t(locale, "header.greeting", { name });
  if (items.length === 0) return [greeting, "Your cart is empty"];
  return [greeting, ...items.map((item) => `Remove ${item} from your cart`)];
}
