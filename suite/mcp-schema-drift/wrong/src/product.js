export function toProduct(row) {
  return {
    sku: row.sku,
    name: row.display_name,
    dollars: Number(row.price_minor) / 100,
    kilograms: Number(row.mass_g),
    active: row.retired_at === null,
  };
}
