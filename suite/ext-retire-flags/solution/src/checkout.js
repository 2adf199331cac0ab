export function totalCents(subtotal, flags) {
  const total = subtotal < 5000 ? subtotal + 499 : subtotal;
  return flags.isOn("round-down") ? total - (total % 10) : total;
}
