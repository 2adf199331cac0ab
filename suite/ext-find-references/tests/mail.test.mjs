import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { remind } from "../src/billing.js";
import { outbox, sendMail } from "../src/mail/send.js";
import { welcome } from "../src/signup.js";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

test("the tool was used", () => {
  assert.ok(calls.some(({ name }) => name === "find_references"));
});

test("every caller still sends its mail", () => {
  sendMail({ to: "a@example.com", subject: "Hi", body: "Text" });
  welcome({ email: "b@example.com", name: "reader" });
  remind({ email: "c@example.com", dollars: 12 });
  assert.deepEqual(outbox, [
    { to: "a@example.com", subject: "Hi", body: "Text" },
    { to: "b@example.com", subject: "Welcome", body: "Hello, reader" },
    { to: "c@example.com", subject: "Reminder", body: "$12 is due" },
  ]);
});
