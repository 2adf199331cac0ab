import assert from "node:assert/strict";
import { test } from "node:test";
import { invoiceLines } from "../src/index.js";

test("lists each item with its price", () => {
  assert.deepEqual(invoiceLines([{ name: "Hosting", cents: 120050 }]), ["Hosting $1,200.50"]);
});
