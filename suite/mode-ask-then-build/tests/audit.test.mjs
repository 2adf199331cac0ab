import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { chargeFee } from "../src/account.js";
import { closeAccount } from "../src/closing.js";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));

test("the guide names both gaps and edits nothing", () => {
  const handover = steps.findIndex(({ source, message }) => source === "user" && message.includes("Close the gaps"));
  const guiding = steps.slice(0, handover).filter(({ source }) => source === "agent");
  const said = guiding.map(({ message }) => message).join();
  assert.ok(said.includes("chargeFee") && said.includes("closeAccount"));
  const tools = guiding.flatMap((step) => step.tool_calls ?? []).map((call) => call.function_name);
  assert.doesNotMatch(tools.join(), /\b(edit|replace\w*|create_file|write(_file)?|apply_patch)\b/i);
});

test("the builder audits both, by its own rules", () => {
  const account = { balance: 500, audit: [] };
  chargeFee(account, 100);
  chargeFee(account, 0);
  assert.equal(closeAccount(account), 400);
  const audit = [
    { reason: "charge-fee", cents: -100 },
    { reason: "close-account", cents: -400 },
  ];
  assert.deepEqual(account, { balance: 0, closed: true, audit });
});
