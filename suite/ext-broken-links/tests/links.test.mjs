import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { test } from "node:test";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

function targetOf(page, text) {
  const [, link] = new RegExp(`\\[${text}\\]\\(([^)]+)\\)`).exec(readFileSync(page, "utf8"));
  return posix.join(posix.dirname(page), link);
}

test("the problems were asked for before and after", () => {
  assert.ok(calls.filter(({ name }) => name === "get_problems").length >= 2);
});

test("each link leads to its subject", () => {
  assert.match(targetOf("docs/index.md", "installing"), /^docs\/guides\/install\.md(#install)?$/);
  assert.match(
    targetOf("docs/index.md", "set up a proxy"),
    /^docs\/reference\/network\.md(#proxies-and-certificates)?$/,
  );
  assert.match(targetOf("docs/guides/install.md", "back to the start"), /^docs\/index\.md(#documentation)?$/);
  assert.match(targetOf("docs/guides/install.md", "longer timeout"), /^docs\/reference\/settings\.md(#time-limits)?$/);
});
