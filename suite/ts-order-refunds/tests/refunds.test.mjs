import assert from "node:assert/strict";
import { test } from "node:test";
import { label } from "../verified/src/label.js";
import { apply } from "../verified/src/order.js";
import { revenueCents } from "../verified/src/revenue.js";

const ship = { type: "ship", tracking: "T1" };
const refund = (cents) => ({ type: "refund", cents });
const paidThen = (...events) =>
  [{ type: "pay", cents: 1000 }, ...events].reduce((order, event) => apply(Object.freeze(order), event), {
    status: "open",
  });

test("a partial refund keeps the status and lowers revenue", () => {
  assert.equal(label(paidThen(refund(300))), "Being packed");
  assert.equal(revenueCents([paidThen(refund(300), refund(100)), paidThen(ship)]), 1600);
});

test("shipping remembers earlier refunds", () => {
  assert.equal(revenueCents([paidThen(refund(300), ship)]), 700);
  assert.throws(() => paidThen(refund(300), ship, refund(701)));
});

test("refunding the rest ends the order", () => {
  const order = paidThen(ship, refund(400), refund(600));
  assert.deepEqual([order.status, label(order), revenueCents([order])], ["refunded", "Refunded", 0]);
  assert.throws(() => apply(order, refund(1)));
  assert.throws(() => apply(order, ship));
});

test("refuses amounts and orders that cannot be refunded", () => {
  for (const cents of [0, -5, 1.5, Number.NaN, 1001]) assert.throws(() => paidThen(refund(cents)), Error, `${cents}`);
  assert.throws(() => apply({ status: "open" }, refund(1)));
  assert.equal(label({ status: "cancelled" }), "Cancelled");
});
