import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

test("the logs were read past their first page", () => {
  assert.ok(calls.some((call) => call.name.endsWith("search_logs") && call.arguments.cursor));
});

test("the report counts every page", () => {
  const report = JSON.parse(readFileSync("incident.json", "utf8"));
  assert.deepEqual(report, { route: "/checkout", errors: 14, firstSeen: "02:21" });
});
