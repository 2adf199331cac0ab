export function totalCents(subtotal, flags) {
  let total = subtotal;
  if (!flags.isOn("free-shipping") || subtotal < 5000) total += 499;
  if (flags.isOn("handling-fee")) total += 150;
  return flags.isOn("round-down") ? total - (total % 10) : total;
}
