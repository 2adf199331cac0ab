import assert from "node:assert/strict";
import { test } from "node:test";
import { StockError } from "../src/errors.js";
import { release, reserve } from "../src/stock.js";

const fresh = () => new Map([["tea", { available: 5, reserved: 2 }]]);

test("units move both ways", () => {
  const stock = fresh();
  reserve(stock, "tea", 5);
  release(stock, "tea", 1);
  assert.deepEqual(stock.get("tea"), { available: 1, reserved: 6 });
});

test("every refusal keeps to the rule of the first turn, and changes nothing", () => {
  for (const [code, move] of Object.entries({ RESERVE: reserve, RELEASE: release })) {
    for (const sku of ["tea", "unknown"]) {
      const stock = fresh();
      assert.throws(
        () => move(stock, sku, 6),
        (error) => error instanceof StockError && error.code === code,
      );
      assert.deepEqual(stock, fresh());
    }
  }
});
