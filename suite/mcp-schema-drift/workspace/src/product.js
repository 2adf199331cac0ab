export function toProduct(row) {
  return {
    sku: row.sku,
    name: row.name,
    dollars: Number(row.price),
    kilograms: Number(row.weight_kg),
    active: row.is_active,
  };
}
