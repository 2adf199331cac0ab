import { once } from "node:events";
import { createServer, request } from "node:http";
import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { chooseModel } from "../src/models/connect.ts";
import { withDefaults } from "../src/settings.ts";
import { call, harness, providerVariables, useVariables } from "./support.ts";

const MINUTE = 60_000;
/** One model for each family and checkpoint. */
const MODELS = [
  ...[
    "openai/scripted",
    "gpt-4.1",
    "o3",
    "gpt-5.5",
    "gpt-5.5-pro",
    "gpt-5.1-codex",
    "gpt-5.4-mini",
    "openai/gpt-5.6-sol",
  ],
  ...["anthropic/claude-opus-5-6", "claude-haiku-4-5-20251001"],
  ...["gemini/gemini-3.5-flash", "gemini-3.5-flash-lite", "gemini-2.5-pro", "gemini-2.0-flash"],
];
const LONG = {
  "AGENTS.md": "Keep every function short, and name things for what they do.\n".repeat(400),
  "a.txt": "one\n",
};
const choose = (name, choices = {}) => chooseModel(name, withDefaults(choices), false);

function editFor(model) {
  return choose(model).profile.editTool === "apply_patch"
    ? { name: "apply_patch", input: { input: "*** Begin Patch\n*** Update File: a.txt\n-one\n+two\n*** End Patch" } }
    : { name: "replace_string_in_file", input: { filePath: "a.txt", oldString: "one", newString: "two" } };
}

describe("a profile", () => {
  it.each([
    ["openai/scripted", "scripted", "chat", "replace_string_in_file"],
    ["openai/gpt-5.5", "gpt-5.5", "responses", "apply_patch"],
    ["compatible/gpt-5.5", "gpt-5.5", "chat", "apply_patch"],
    ["claude-opus-5", "claude-opus-5", "anthropic", "replace_string_in_file"],
    ["compatible/anthropic/claude-opus-5", "anthropic/claude-opus-5", "chat", "replace_string_in_file"],
    ["meta-llama/Llama-4", "meta-llama/Llama-4", "chat", "replace_string_in_file"],
    ["gpt-oss-120b", "gpt-oss-120b", "chat", "replace_string_in_file"],
  ])("for %s names %s, speaks %s and edits with %s", (given, name, protocol, editTool) => {
    expect(choose(given)).toMatchObject({ name, profile: { protocol, editTool } });
  });

  it("pays for longer retention only where turns may follow", () => {
    expect(choose("claude-opus-5").cache.extended).toBe(false);
    expect(chooseModel("claude-opus-5", withDefaults({}), true).cache.extended).toBe(true);
    expect(choose("gpt-5.5").cache.extended).toBe(true);
  });

  it("carries the effort, the prompt variant and Gemini's reminder", async () => {
    const agent = await harness({ model: "gemini-3.5-flash", effort: "low", promptVariant: "anchored" });
    await agent.ask();
    const { effort, messages } = agent.seen();
    expect(effort).toBe("low");
    expect(messages[0].text).toContain("## After the first edit");
    expect(messages[1].text).toContain("To act, call a tool.");
  });
});

describe("against the strict provider", () => {
  const cases = MODELS.flatMap((model) => [
    [model, {}],
    [model, { effort: "high", websocket: false }],
  ]);
  it.each(cases)("%s %j does two turns from the cache", async (model, choices) => {
    const reads = [
      { name: "read_file", input: { filePath: "a.txt" } },
      { name: "read_file", input: { filePath: "b" } },
    ];
    const replies = [{ reasoning: "Look.", text: "Reading.", calls: reads }, { calls: [editFor(model)] }];
    const agent = await harness({ model, files: LONG, replies, ...choices });
    expect([await agent.ask(), await agent.ask("Thanks.")]).toEqual([{ name: "done" }, { name: "done" }]);
    expect(agent.read("a.txt")).toBe("two\n");
    expect(agent.provider.rejections()).toEqual([]);
    const usages = agent.ofType("reply").map(({ reply }) => reply.usage);
    expect(usages).toEqual(
      agent.exchanges.map(({ answer: { usage } }) => ({
        input: usage.input,
        cached: usage.cacheRead,
        output: usage.output,
      })),
    );
    for (const { cached, input } of usages.slice(1)) expect(cached / input).toBeGreaterThan(0.9);
  });

  it("a conversation goes on from one provider to the next", async () => {
    let earlier = {};
    for (const model of ["gemini-3.5-flash", "claude-opus-5", "gpt-5.5", "scripted", "gemini-3.5-flash"]) {
      const agent = await harness({
        model,
        ...earlier,
        replies: [{ reasoning: "Hm.", ...call("file_search", { query: "*" }) }],
      });
      expect(await agent.ask()).toEqual({ name: "done" });
      earlier = { root: agent.root, stateDir: agent.settings.stateDir, resume: "last" };
    }
  });

  it("Anthropic's cache holds over a round of more calls than it looks back", async () => {
    const calls = Array(25).fill({ name: "read_file", input: { filePath: "a.txt" } });
    const agent = await harness({ model: "claude-opus-5", files: LONG, replies: [{ calls }] });
    await agent.ask();
    const [first, second] = agent.exchanges.map(({ answer }) => answer.usage);
    expect(second.cacheRead).toBe(first.input);
  });
});

describe("against aimock", () => {
  const mock = new LLMock({ port: 0 });
  beforeAll(() => mock.start());
  afterAll(() => mock.stop());

  it.each([...MODELS.map((model) => [model, true]), ["gpt-5.5", false]])(
    "%s edits a file (WebSocket: %s)",
    async (model, websocket) => {
      const { name, input } = editFor(model);
      mock.clearFixtures();
      mock.on({ predicate: ({ messages }) => messages.some(({ role }) => role === "tool") }, { content: "Edited it." });
      mock.onMessage("Go.", { toolCalls: [{ name, arguments: JSON.stringify(input) }] });
      const agent = await harness({ model, websocket, files: { "a.txt": "one\n" } });
      useVariables(providerVariables(mock.url));
      expect(await agent.ask()).toEqual({ name: "done" });
      expect(agent.read("a.txt")).toBe("two\n");
      expect(
        agent
          .ofType("text")
          .map(({ text }) => text)
          .join(""),
      ).toBe("Edited it.");
    },
  );

  it.each(["scripted", "gpt-5.5", "claude-opus-5", "gemini-3.5-flash"])(
    "%s is asked again when its reply breaks off",
    async (model) => {
      mock.clearFixtures().resetMatchCounts();
      mock.on({ sequenceIndex: 0 }, { content: "A long answer. ".repeat(20) }, { truncateAfterChunks: 6, latency: 5 });
      mock.on({ sequenceIndex: 1 }, { content: "Whole." });
      const agent = await harness({ model, websocket: false });
      useVariables(providerVariables(mock.url));
      expect(await agent.ask()).toEqual({ name: "done" });
      expect(agent.session.conversation.messages.at(-1).text).toBe("Whole.");
    },
  );
});

describe("the WebSocket", () => {
  const read = call("read_file", { filePath: "a.txt" });

  it("carries only new items, and all of them again after the server has closed it", async () => {
    const agent = await harness({ model: "gpt-5.5", files: LONG, replies: [read] });
    await agent.ask();
    agent.provider.advance(61 * MINUTE);
    expect(await agent.ask("More.")).toEqual({ name: "done" });
    const [first, second, third] = agent.exchanges;
    expect(agent.exchanges.map(({ route }) => route)).toEqual(["websocket", "websocket", "websocket"]);
    expect(second.bytes).toBeLessThan(first.bytes - LONG["AGENTS.md"].length);
    expect(third.bytes).toBeGreaterThan(first.bytes);
  });

  it("gives way to HTTP where a proxy does not pass it on, and is not tried at every round", async () => {
    const agent = await harness({ model: "gpt-5.5", files: LONG, replies: [read] });
    let upgrades = 0;
    const proxy = createServer((incoming, outgoing) => {
      const { method, headers, url } = incoming;
      incoming.pipe(
        request(agent.provider.url + url, { method, headers }, (answer) =>
          answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
        ),
      );
    });
    proxy.on("upgrade", (_, socket) => {
      upgrades += 1;
      socket.end("HTTP/1.1 404 Not Found\r\n\r\n");
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => proxy.close().closeAllConnections());
    useVariables(providerVariables(`http://127.0.0.1:${proxy.address().port}`));
    expect(await agent.ask()).toEqual({ name: "done" });
    expect(agent.exchanges.map(({ route }) => route)).toEqual(["/v1/responses", "/v1/responses"]);
    expect(upgrades).toBe(1);
  });
});

describe("cache diagnostics", () => {
  const pause = (agent, ms) => {
    agent.provider.advance(ms);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
    onTestFinished(() => vi.useRealTimers());
  };
  const misses = (agent) => agent.ofType("reply").flatMap(({ miss }) => miss ?? []);

  it("are silent over a pause that extended retention covers", async () => {
    const agent = await harness({ model: "claude-opus-5", files: LONG });
    await agent.ask();
    pause(agent, 55 * MINUTE);
    await agent.ask();
    expect([agent.warnings(), misses(agent)]).toEqual([[], []]);
  });

  it("warn of a cold cache, then give the miss's cause and the cost that the provider bills", async () => {
    const agent = await harness({ model: "claude-opus-5", files: LONG, extendedCache: false });
    await agent.ask();
    pause(agent, 10 * MINUTE);
    await agent.ask();
    const { input } = agent.exchanges[0].answer.usage;
    const cause = "10 minutes passed, and the cache is kept for 5";
    expect(agent.warnings()).toEqual([expect.stringContaining(cause)]);
    expect(misses(agent)).toEqual([{ cause, tokens: input, cost: Math.round(input * 1.15) }]);
  });

  it("blame a mode that changes the tools", async () => {
    const agent = await harness({
      model: "gpt-5.5",
      files: { ...LONG, ".github/agents/ask.agent.md": "---\ntools: [read]\n---" },
    });
    await agent.ask();
    await agent.ask("@ask Why?");
    expect(misses(agent)).toMatchObject([{ cause: "the tools changed" }]);
  });
});
