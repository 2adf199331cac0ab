import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { cartLines } from "../src/cart.js";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

test("whole sentences were added with the tool", () => {
  const added = calls.filter(({ name }) => name === "add_message").map((call) => call.arguments.english);
  assert.match(added.join("\n"), /^Remove \{\w+\} from your cart$/m);
});

test("all of the cart's text comes from the catalogues", () => {
  assert.deepEqual(cartLines("en", "you", ["tea"]), ["Hello, you", "Remove tea from your cart"]);
  assert.deepEqual(cartLines("pseudo", "you", ["tea"]), ["HELLO, you", "REMOVE tea FROM YOUR CART"]);
  assert.deepEqual(cartLines("pseudo", "you", []), ["HELLO, you", "YOUR CART IS EMPTY"]);
});
