import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

test("both servers were asked, though their tools share a name", () => {
  const names = calls.map(({ name }) => name).join("\n");
  assert.match(names, /advisories.*lookup/);
  assert.match(names, /index.*lookup/);
});

test("each pin is the lowest safe release", () => {
  const pins = readFileSync("requirements.txt", "utf8").match(/^[\w-]+==[\d.]+/gm);
  assert.deepEqual(pins.sort(), ["acme-http==2.5.1", "acme-yaml==5.1.0", "acme-zip==1.10.0"]);
});
