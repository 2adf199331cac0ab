export function totalCents(subtotal, flags) {
  return flags.isOn("round-down") ? subtotal - (subtotal % 10) : subtotal;
}
