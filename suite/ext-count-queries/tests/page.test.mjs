import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { ordersPage } from "../src/orders-page.js";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

const tables = {
  customers: [1, 2, 3].map((id) => ({ id, name: `Shop ${id}` })),
  orders: [2, 1, 9, 2, 3].map((customerId, at) => ({ id: at + 1, customerId, status: at < 4 ? "open" : "sent" })),
  items: [2, 1, 2, 3, 5].map((orderId, at) => ({ id: at + 1, orderId, cents: 125 })),
};

test("the profiler was run", () => {
  assert.ok(calls.some(({ name }) => name === "profile_page"));
});

test("three queries fetch just what the same page needs", async () => {
  const fetched = [];
  const where = async (table, column, values) => {
    fetched.push(tables[table].filter((row) => values.includes(row[column])));
    return fetched.at(-1);
  };
  const page = await ordersPage({ where }, "open");
  assert.deepEqual(page, ["#1 Shop 2 $1.25", "#2 Shop 1 $2.50", "#3 (deleted) $1.25", "#4 Shop 2 $0.00"]);
  assert.ok(fetched.length <= 3, `${fetched.length} queries`);
  assert.equal(fetched.flat().length, 10);
});
