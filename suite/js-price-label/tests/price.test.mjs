import assert from "node:assert/strict";
import { test } from "node:test";
import { formatPrice } from "../src/price.js";
import { receipt } from "../src/receipt.js";

test("always shows two decimals", () => {
  assert.deepEqual([1250, 500, 7, 0].map(formatPrice), ["$12.50", "$5.00", "$0.07", "$0.00"]);
});

test("puts a refund's sign before the dollar", () => {
  const lines = receipt([
    { name: "Mug", cents: 850 },
    { name: "Refund", cents: -300 },
  ]);
  assert.deepEqual(lines, ["Mug: $8.50", "Refund: -$3.00", "Total: $5.50"]);
});
