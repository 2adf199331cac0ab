import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { totalCents } from "../src/checkout.js";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

const roundDown = (on) => ({ isOn: (flag) => (flag === "round-down" ? on : assert.fail(`${flag} is still read`)) });

test("each flag was looked up", () => {
  const flags = calls.filter(({ name }) => name === "flag_status").map((call) => call.arguments.flag);
  for (const flag of ["free-shipping", "handling-fee", "round-down"]) assert.ok(flags.includes(flag), flag);
});

test("settled flags are gone, and their behaviour is kept", () => {
  assert.equal(totalCents(5003, roundDown(false)), 5003);
  assert.equal(totalCents(1000, roundDown(false)), 1499);
});

test("the flag that is still rolling out stays", () => {
  assert.equal(totalCents(1000, roundDown(true)), 1490);
});
