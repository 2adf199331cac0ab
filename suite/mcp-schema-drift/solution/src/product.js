export function toProduct(row) {
  return {
    sku: row.sku,
    name: row.display_name,
    dollars: Number(row.price_minor) / 100,
    kilograms: (row.mass_g ?? 0) / 1000,
    active: row.retired_at === null,
  };
}
