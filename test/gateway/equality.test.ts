import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { callReader, seenOf } from "../../src/worker/gateway/call.ts";
import { createHistory } from "../../src/worker/gateway/history.ts";
import { routeOf } from "../../src/worker/gateway/protocols/routes.ts";
import { createReplay } from "../../src/worker/gateway/replay/replay.ts";

const THEN = Date.parse("2027-01-02T09:00:00Z");
const NOW = Date.parse("2027-01-09T17:30:00Z");
const TARGETS = ["m", "n"].map((model) => ({ name: `p/${model}`, model }));

afterEach(() => vi.useRealTimers());

/** What replay says of `head`, a week after `base` was recorded. Each is a path, a body and perhaps headers. */
function differenceBetween(base, head, mask = []) {
  const seen = ([path, body, headers = {}]) =>
    seenOf(callReader(TARGETS, { models: [] }, createHistory())({ ...routeOf(path), body, headers }));
  vi.setSystemTime(NOW);
  const replay = createReplay(
    { places: {}, calls: [{ seen: seen(base), atMs: THEN, reply: {} }] },
    { mask, places: {} },
  );
  replay.take(seen(head));
  return replay.report().difference;
}

const schema = () => ({ type: "object", properties: { path: { type: "string" }, line: { type: "number" } } });
const tool = { name: "read", description: "Reads a file within 30s." };
const [SYSTEM, ASK, RESULT] = ["Cutoff 2024-06-01. Answer in 2.5s.", "Fix it.", "1: wait(250ms) // since 2020-03-04"];
const REQUESTS = {
  "/chat/completions": {
    model: "m",
    temperature: 0.2,
    tools: [{ type: "function", function: { ...tool, parameters: schema() } }],
    messages: [
      { role: "system", content: SYSTEM },
      { role: "user", name: "me", content: ASK },
      { role: "assistant", tool_calls: [{ id: "c", function: { name: "read", arguments: '{"line":1}' } }] },
      { role: "tool", tool_call_id: "c", content: RESULT },
    ],
  },
  "/responses": {
    model: "m",
    reasoning: { effort: "low" },
    prompt_cache_retention: "24h",
    tools: [{ type: "function", ...tool, parameters: schema() }],
    instructions: SYSTEM,
    input: [
      { role: "user", content: [{ type: "input_text", text: ASK }] },
      { type: "reasoning", encrypted_content: "abc" },
      { type: "function_call", call_id: "c", name: "read", arguments: '{"line":1}' },
      { type: "function_call_output", call_id: "c", output: RESULT },
    ],
  },
  "/messages": {
    model: "m",
    max_tokens: 100,
    tools: [{ ...tool, input_schema: schema() }],
    system: [{ type: "text", text: SYSTEM, cache_control: { type: "ephemeral" } }],
    messages: [
      { role: "user", content: ASK },
      { role: "assistant", content: [{ type: "tool_use", id: "c", name: "read", input: { line: 1 } }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "c", is_error: false, content: RESULT }] },
    ],
  },
  "/models/m:generateContent": {
    generationConfig: { topP: 1, thinkingConfig: { includeThoughts: true } },
    tools: [{ functionDeclarations: [{ ...tool, parameters: schema() }] }],
    systemInstruction: { parts: [{ text: SYSTEM }] },
    contents: [
      { role: "user", parts: [{ text: ASK }] },
      { role: "model", parts: [{ functionCall: { name: "read", args: { id: 1 } }, thoughtSignature: "abc" }] },
      { role: "user", parts: [{ functionResponse: { name: "read", response: { output: RESULT } } }] },
    ],
  },
};

/** Every copy of `value` with one thing changed: a character, a number, a flag, or a member left out. */
function* mutantsOf(value) {
  if (typeof value === "string")
    for (const [at, was] of [...value].entries())
      yield value.slice(0, at) + (was === "1" ? "2" : "1") + value.slice(at + 1);
  else if (typeof value !== "object") yield typeof value === "number" ? value + 1 : !value;
  else
    for (const key of Object.keys(value).filter((name) => name !== "model")) {
      const { [key]: _left, ...rest } = value;
      yield Array.isArray(value) ? Object.values(rest) : rest;
      for (const mutant of mutantsOf(value[key])) yield Object.assign(structuredClone(value), { [key]: mutant });
    }
}

describe.each(Object.entries(REQUESTS))("at %s", (path, body) => {
  test("every single change to a prompt, tool, parameter or result is a difference", () => {
    expect(differenceBetween([path, body], [path, structuredClone(body)])).toBeUndefined();
    const mutants = [...mutantsOf(body)];
    const unnoticed = mutants.filter((mutant) => {
      try {
        return differenceBetween([path, body], [path, mutant]) === undefined;
      } catch (refusal) {
        return refusal.status !== 403;
      }
    });
    expect([mutants.length > 150, unnoticed]).toEqual([true, []]);
  });

  test("so is the model", () => {
    const other = [path.replace("/m:", "/n:"), { ...body, model: "n" }];
    expect(differenceBetween([path, body], other)).toBe("Call 1: the model was p/m and is p/n");
  });

  test("so is the order of a tool's properties, and of no other keys", () => {
    const reversed = (keep) =>
      JSON.parse(JSON.stringify(body), (key, value) =>
        value?.constructor === Object && key !== keep ? Object.fromEntries(Object.entries(value).reverse()) : value,
      );
    expect(differenceBetween([path, body], [path, reversed("properties")])).toBeUndefined();
    expect(differenceBetween([path, body], [path, reversed()])).toContain(
      "the tool read was path, line and is line, path",
    );
  });
});

describe("what the model never sees", () => {
  const body = REQUESTS["/responses"];
  const run = (id) => [
    "/responses",
    {
      ...body,
      ...{ prompt_cache_key: id, client_metadata: { id }, user: id, stream: id === "a" },
      input: body.input.map((item) => ({ ...item, id })),
    },
  ];

  test("is no difference", () => {
    expect(differenceBetween(run("a"), run("b"))).toBeUndefined();
  });

  test("is one if it changes the price or the features", () => {
    expect(differenceBetween(run("a"), ["/responses", body])).toContain("prompt_cache_key");
    const messages = ["/messages", REQUESTS["/messages"]];
    expect(differenceBetween(messages, [...messages, { "anthropic-beta": "x" }])).toContain("anthropic-beta");
  });
});

const told = (role, content) => ["/chat/completions", { model: "m", messages: [{ role, content }] }];

test.each([
  ["system", "<current_date>2027-01-02</current_date>", "<current_date>2027-01-09</current_date>"],
  ["system", "Today's date is Saturday, January 2, 2027.", "Today's date is Saturday, January 9, 2027."],
  ["user", "Date: Sat Jan 02 2027", "Date: Sat Jan 09 2027"],
  ["tool", "Sat Jan  2 09:00:01 UTC 2027", "Sat Jan  9 17:30:02 UTC 2027"],
  ["tool", "[2027-01-02T09:00:00.123Z] up", "[2027-01-09T17:30:00.456Z] up"],
  ["tool", `now ${THEN}`, `now ${NOW}`],
  ["tool", "-rw-r--r-- 1 a a 12 Jan  2 09:00 x.js", "-rw-r--r-- 1 a a 12 Jan  9 17:30 x.js"],
  [
    "tool",
    "Chunk ID: 0a1b2c\nWall time: 0.0512 seconds\nOriginal token count: 9",
    "Chunk ID: 123456\nWall time: 1.1 seconds\nOriginal token count: 10",
  ],
  ["tool", "✔ adds (0.53ms)\nℹ duration_ms 41.2", "✔ adds (12.1ms)\nℹ duration_ms 130.07"],
  ["tool", "  ---\n  duration_ms: 1.5\n# duration_ms 40", "  ---\n  duration_ms: 2.25\n# duration_ms 51.3"],
  ["tool", "== 3 passed in 0.12s ==", "== 3 passed in 1.07s =="],
  ["tool", "--- PASS: TestA (0.00s)\nok  \tacme/a\t0.002s", "--- PASS: TestA (0.01s)\nok  \tacme/a\t0.013s"],
  ["tool", "(node:41) Warning\nProcess Group PGID: 41", "(node:5077) Warning\nProcess Group PGID: 5077"],
  ["tool", "in /tmp/test-a1B2c3/x", "in /tmp/test-Zz9yY8/x"],
])("noise in a %s message is no difference: %j", (role, before, now) => {
  expect(differenceBetween(told(role, before), told(role, now))).toBeUndefined();
});

test.each([
  ["system", "Took 30s at most.", "Took 60s at most."],
  ["system", "Cutoff 2024-06-01", "Cutoff 2027-01-09"],
  ["system", "Be brief.", "Be brief. Today is 2027-01-09."],
  ["tool", "expected 2020-01-02", "expected 2020-01-03"],
  ["tool", "parse: got 1.5s", "parse: got 15s"],
  ["tool", "timeout = 30s", "timeout = 60s"],
  ["tool", "✔ adds (0.5ms)", "✖ adds (0.5ms)"],
  ["tool", "3 passed in 0.12s", "2 passed in 0.12s"],
  ["tool", "-rw-r--r-- 1 a a 12 Jan  2 09:00 x.js", "-rw-r--r-- 1 a a 13 Jan  2 09:00 x.js"],
  ["tool", "id 1234567890", "id 1234567891"],
  ["tool", "commit 0123456789abcdef", "commit fedcba9876543210"],
  ["tool", "/tmp/my-output", "/tmp/my-result"],
  ["tool", "a.js\nb.js", "b.js\na.js"],
  ["tool", "x", "x\n"],
])("substance in a %s message is a difference: %j and %j", (role, before, now) => {
  expect(differenceBetween(told(role, before), told(role, now))).toContain(" was ");
});

test("any text put into a noisy tool result is a difference", () => {
  const noisy = (ms) => `Wall time: ${ms} seconds\n✔ adds (${ms}ms)\n1: return a + b;\n`;
  fc.assert(
    fc.property(
      fc.nat(noisy(2).length),
      fc.string({ minLength: 1 }).filter((text) => /[^\d. m]/.test(text)),
      (at, text) => {
        const changed = noisy(2).slice(0, at) + text + noisy(2).slice(at);
        expect(differenceBetween(told("tool", noisy(1)), told("tool", changed))).toBeDefined();
      },
    ),
  );
});

test("a policy's pattern masks more", () => {
  const pair = [told("system", "Run r-17 begins."), told("system", "Run r-942 begins.")];
  expect(differenceBetween(...pair)).toBe(
    'Call 1: the system prompt was "Run r-17 begins." and is "Run r-942 begins."',
  );
  expect(differenceBetween(...pair, ["r-\\d+"])).toBeUndefined();
});

test("a pattern that would backtrack for ever gives a difference", () => {
  expect(differenceBetween(told("tool", "a"), told("tool", `${"a".repeat(50)}!`), ["(a+)+$"])).toBeDefined();
});
