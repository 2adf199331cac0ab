import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { formatMoney, invoiceLines, money, reminder } from "../src/index.js";

const warnings = [];
process.on("warning", ({ code }) => warnings.push(code));

test("formatMoney shows cents unless told not to", () => {
  assert.equal(formatMoney(120025), "$1,200.25");
  assert.equal(formatMoney(120025, {}), "$1,200.25");
  assert.equal(formatMoney(120025, { showCents: false }), "$1,200");
});

test("the package's own callers keep their output and raise no warning", async () => {
  assert.deepEqual(invoiceLines([{ name: "Hosting", cents: 950 }]), ["Hosting $9.50"]);
  assert.equal(reminder("Acme", 4210), "Acme, about $42 is overdue.");
  await settle();
  assert.deepEqual(warnings, []);
});

test("money works as before, and warns once", async () => {
  assert.deepEqual([money(4210, true), money(4210)], ["$42.10", "$42"]);
  await settle();
  assert.deepEqual(warnings, ["INVOICES_MONEY"]);
});
