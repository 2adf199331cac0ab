export async function ordersPage(db, status) {
  const orders = await db.where("orders", "status", [status]);
  const distinct = (column) => [...new Set(orders.map((order) => order[column]))];
  const customers = await db.where("customers", "id", distinct("customerId"));
  const names = new Map(customers.map(({ id, name }) => [id, name]));
  const totals = new Map();
  for (const item of await db.where("items", "orderId", distinct("id"))) {
    totals.set(item.orderId, (totals.get(item.orderId) ?? 0) + item.cents);
  }
  return orders.map(({ id, customerId }) => {
    return `#${id} ${names.get(customerId) ?? "(deleted)"} $${(totals.get(id) / 100).toFixed(2)}`;
  });
}
