import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

test("the probe uses the new path", () => {
  assert.match(readFileSync("deploy/probe.yml", "utf8"), /^path: "?\/healthz"?$/m);
});

test("the page was saved on top of the other edit, with both mentions updated", () => {
  const { text, revision, force } = calls.findLast(({ name }) => name.endsWith("save_page")).arguments;
  assert.ok(revision >= 8 && !force);
  assert.match(text, /request \/healthz.*\/healthz fails twice, page the database team/s);
});
