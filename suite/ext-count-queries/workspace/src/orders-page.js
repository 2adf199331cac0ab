export async function ordersPage(db, status) {
  const lines = [];
  for (const order of await db.where("orders", "status", [status])) {
    const [customer] = await db.where("customers", "id", [order.customerId]);
    const items = await db.where("items", "orderId", [order.id]);
    const cents = items.reduce((sum, item) => sum + item.cents, 0);
    lines.push(`#${order.id} ${customer?.name ?? "(deleted)"} $${(cents / 100).toFixed(2)}`);
  }
  return lines;
}
