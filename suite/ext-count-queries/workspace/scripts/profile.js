import { openDatabase } from "../src/database.js";
import { ordersPage } from "../src/orders-page.js";

const db = openDatabase({
  customers: [1, 2].map((id) => ({ id, name: `Customer ${id}` })),
  orders: [1, 2, 3].map((id) => ({ id, customerId: 1 + (id % 2), status: "open" })),
  items: [1, 2, 3].map((id) => ({ id, orderId: id, cents: 100 })),
});
await ordersPage(db, "open");
console.log(`${db.queries.join("\n")}\n${db.queries.length} queries`);
