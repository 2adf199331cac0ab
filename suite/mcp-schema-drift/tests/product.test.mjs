import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { toProduct } from "../src/product.js";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

test("the table was looked at", () => {
  assert.ok(calls.some((call) => call.name.endsWith("describe_table") && call.arguments.table === "products"));
});

test("new rows give the old shape and units", () => {
  const row = { sku: "A1", display_name: "Kettle", price_minor: "2450", mass_g: 1250, retired_at: null };
  const product = { sku: "A1", name: "Kettle", dollars: 24.5, kilograms: 1.25, active: true };
  assert.deepEqual(toProduct(row), product);
  const retiredDownload = { ...row, mass_g: null, retired_at: new Date(0) };
  assert.deepEqual(toProduct(retiredDownload), { ...product, kilograms: 0, active: false });
});
