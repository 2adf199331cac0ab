import { describe, expect, it } from "vitest";
import {
  chatBody,
  claudeBody,
  connect,
  geminiBody,
  hello,
  longText,
  MINUTE,
  outputFor,
  responseBody,
  start,
} from "./provider-support.ts";

describe.each(["whole", "streamed"])("the providers' own SDKs hold a %s conversation", (how) => {
  const streams = how === "streamed";

  it("over Chat Completions", async () => {
    const { openai, provider } = await start();
    const { completions } = openai.chat;
    const ask = (body) =>
      streams
        ? completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion()
        : completions.create(body);
    const first = await ask(chatBody);
    const { message } = first.choices[0];
    expect(message.tool_calls[0].function).toMatchObject({ name: "weather", arguments: '{"city":"Oslo"}' });
    const result = { role: "tool", tool_call_id: message.tool_calls[0].id, content: "rain" };
    const second = await ask({ ...chatBody, messages: [...hello, message, result] });
    expect(second.choices[0].message.content).toBe("Heard: rain");
    const { input, output } = provider.totals();
    expect(first.usage.total_tokens + second.usage.total_tokens).toBe(input + output);
  });

  it("over Responses", async () => {
    const { openai, provider } = await start();
    const ask = (body) => (streams ? openai.responses.stream(body).finalResponse() : openai.responses.create(body));
    const first = await ask(responseBody);
    expect(first.output.map(({ type }) => type)).toEqual(["reasoning", "message", "function_call"]);
    const chained = await ask({ ...responseBody, previous_response_id: first.id, input: [outputFor(first)] });
    const resent = await ask({ ...responseBody, store: false, input: [...hello, ...first.output, outputFor(first)] });
    expect([chained, resent].map(({ output }) => output[0].content[0].text)).toEqual(["Heard: rain", "Heard: rain"]);
    expect(chained.usage).toEqual(resent.usage);
    expect(first.usage.input_tokens + 2 * resent.usage.input_tokens).toBe(provider.totals().input);
  });

  it("over Anthropic Messages", async () => {
    const { claude, provider } = await start();
    const body = { ...claudeBody, thinking: { type: "adaptive" } };
    const ask = (body) => (streams ? claude.stream(body).finalMessage() : claude.create(body));
    const first = await ask(body);
    expect(first.content).toMatchObject([{ type: "thinking" }, { text: "Looking." }, { input: { city: "Oslo" } }]);
    const result = { type: "tool_result", tool_use_id: first.content[2].id, content: "rain" };
    const messages = [...hello, { role: "assistant", content: first.content }, { role: "user", content: [result] }];
    const second = await ask({ ...body, messages });
    expect(second.content[0].text).toBe("Heard: rain");
    expect(first.usage.output_tokens + second.usage.output_tokens).toBe(provider.totals().output);
  });

  it("over Gemini", async () => {
    const { gemini, provider } = await start();
    const ask = async (body) =>
      streams ? (await (await gemini.generateContentStream(body)).next()).value : gemini.generateContent(body);
    const first = await ask(geminiBody);
    expect(first.functionCalls).toMatchObject([{ name: "weather", args: { city: "Oslo" } }]);
    const result = { role: "user", parts: [{ functionResponse: { name: "weather", response: { output: "rain" } } }] };
    const second = await ask({
      ...geminiBody,
      contents: [...geminiBody.contents, first.candidates[0].content, result],
    });
    expect(second.text).toBe("Heard: rain");
    const { input, output } = provider.totals();
    expect(first.usageMetadata.totalTokenCount + second.usageMetadata.totalTokenCount).toBe(input + output);
  });
});

it("embeds texts that share words close together", async () => {
  const { openai } = await start();
  const { data } = await openai.embeddings.create({
    model: "small",
    input: ["read a file", "read the file", "send mail"],
  });
  const [query, near, far] = data.map(({ embedding }) => embedding);
  const similarity = (other) => query.reduce((sum, value, at) => sum + value * other[at], 0);
  expect([similarity(near), similarity(far)]).toEqual([expect.closeTo(2 / 3), 0]);
});

describe("the Responses WebSocket", () => {
  it("continues an unstored response on its own connection alone", async () => {
    const { provider } = await start();
    const [ask, askElsewhere] = [await connect(provider), await connect(provider)];
    const first = await ask({});
    const next = { previous_response_id: first.id, input: [outputFor(first)] };
    expect(await askElsewhere(next)).toBe("previous_response_not_found");
    expect((await ask(next)).output[0].content[0].text).toBe("Heard: rain");
    expect(await ask(next)).toBe("previous_response_not_found");
  });

  it("refuses items that the previous response holds already, and then forgets that response", async () => {
    const { provider } = await start();
    const ask = await connect(provider);
    const first = await ask({});
    await ask({ previous_response_id: first.id, input: [...first.output, outputFor(first)] });
    expect(provider.rejections()).toEqual([expect.stringContaining("Item ids must be unique")]);
    expect(await ask({ previous_response_id: first.id, input: [outputFor(first)] })).toBe(
      "previous_response_not_found",
    );
  });

  it("checks the key, and lasts an hour", async () => {
    const { provider } = await start();
    await expect(connect(provider, "other")).rejects.toThrow("401");
    const ask = await connect(provider);
    provider.advance(60 * MINUTE);
    expect(await ask({})).toBe("websocket_connection_limit_reached");
  });
});

describe("what a provider would reject", () => {
  const call = {
    role: "assistant",
    tool_calls: [{ id: "a", type: "function", function: { name: "weather", arguments: "{}" } }],
  };
  const use = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "weather", input: {} }] };
  const marked = (ttl) => ({ type: "text", text: "x", cache_control: { type: "ephemeral", ttl } });
  const unsigned = { role: "model", parts: [{ functionCall: { name: "weather", args: {} } }] };
  const answered = { role: "user", parts: [{ functionResponse: { name: "weather", response: {} } }] };

  it.each([
    ["chat", { messages: [...hello, call, ...hello] }, "followed by their results"],
    ["chat", { messages: [{ role: "tool", tool_call_id: "a", content: "" }] }, "does not follow a call"],
    ["chat", { max_tokens: 10 }, "max_completion_tokens"],
    ["chat", { reasoning_effort: "high", temperature: 0 }, "temperature"],
    ["chat", { tools: Array(129).fill(chatBody.tools[0]) }, "128"],
    ["chat", { cache_control: {} }, "cache_control"],
    ["chat", { prompt_cache_retention: "in_memory" }, "24h"],
    ["chat", { prompt_cache_options: { ttl: "30m" } }, "prompt_cache_options"],
    [
      "responses",
      { input: [{ type: "function_call", call_id: "a", name: "weather", arguments: "{}" }] },
      "No tool output",
    ],
    ["responses", { store: false, input: [{ type: "reasoning", id: "rs_1", summary: [] }] }, "store is false"],
    ["responses", { tools: [{ ...responseBody.tools[0], strict: true }] }, "additionalProperties"],
    ["claude", { messages: [...hello, use, ...hello] }, "followed by their results"],
    ["claude", { messages: [{ role: "user", content: " " }] }, "non-whitespace"],
    ["claude", { system: Array(5).fill(marked("5m")) }, "maximum of 4"],
    ["claude", { system: [marked("5m"), marked("1h")] }, "1h must not come after"],
    ["claude", { thinking: { type: "enabled", budget_tokens: 2000 } }, "budget_tokens"],
    [
      "claude",
      { messages: [...hello, { role: "assistant", content: [{ type: "thinking", thinking: "x", signature: "y" }] }] },
      "signature",
    ],
    ["gemini", { contents: [...geminiBody.contents, unsigned, answered] }, "thought_signature"],
    [
      "gemini",
      { contents: [...geminiBody.contents, unsigned, ...geminiBody.contents] },
      "number of function responses",
    ],
  ])("%s: %#", async (protocol, change, message) => {
    const { openai, claude, gemini, provider } = await start();
    const send = {
      chat: () => openai.chat.completions.create({ ...chatBody, ...change }),
      responses: () => openai.responses.create({ ...responseBody, ...change }),
      claude: () => claude.create({ ...claudeBody, ...change }),
      gemini: () => gemini.generateContent({ ...geminiBody, ...change }),
    }[protocol];
    await expect(send()).rejects.toMatchObject({ status: 400, message: expect.stringContaining(message) });
    expect(provider.rejections()).toHaveLength(1);
    expect(provider.totals()).toMatchObject({ requests: 0, input: 0 });
  });

  it("a call that is sent back without its reasoning item", async () => {
    const { openai } = await start();
    const first = await openai.responses.create(responseBody);
    const input = [...hello, first.output.at(-1), outputFor(first)];
    await expect(openai.responses.create({ ...responseBody, input })).rejects.toThrow("without its reasoning item");
  });

  it("a wrong key, and a prompt past the context window", async () => {
    const { stranger, openai } = await start({ contextTokens: 10 });
    await expect(stranger.openai.responses.create(responseBody)).rejects.toMatchObject({ status: 401 });
    await expect(stranger.claude.create(claudeBody)).rejects.toMatchObject({ status: 401 });
    await expect(stranger.gemini.generateContent(geminiBody)).rejects.toThrow("API_KEY_INVALID");
    await expect(openai.responses.create(responseBody)).rejects.toMatchObject({ code: "context_length_exceeded" });
  });
});

it("has an outage when told to, for as long as it is told", async () => {
  const { openai, provider } = await start();
  const outcome = () =>
    openai.responses.create(responseBody).then(
      () => "ok",
      (error) => `${error.status} ${error.headers.get("retry-after")}`,
    );
  provider.fail({ status: 429, after: 1, times: 1, retryAfterS: 3 });
  expect([await outcome(), await outcome(), await outcome()]).toEqual(["ok", "429 3", "ok"]);
  provider.fail({ status: 503 });
  expect([await outcome(), await outcome()]).toEqual(["503 null", "503 null"]);
  provider.fail();
  expect(await outcome()).toBe("ok");
});

describe("the prompt cache", () => {
  const text = (words, ttl) => ({
    type: "text",
    text: longText(words),
    cache_control: ttl && { type: "ephemeral", ttl },
  });

  async function billing() {
    const bills = [];
    const clients = await start({ onAnswer: ({ answer }) => bills.push(answer.usage) });
    const billed = (send) => (change) => send(change).then(() => bills.at(-1));
    return {
      advance: (minutes) => clients.provider.advance(minutes * MINUTE),
      claude: billed((change) => clients.claude.create({ ...claudeBody, ...change })),
      gemini: billed((change) => clients.gemini.generateContent({ ...geminiBody, ...change })),
      openai: billed((change) =>
        clients.openai.responses.create({ ...responseBody, instructions: longText(2000), ...change }),
      ),
    };
  }

  it.each([
    ["5m", 5, 1.25],
    ["1h", 60, 2],
  ])("keeps Anthropic's %s breakpoint from its last use", async (ttl, minutes, price) => {
    const { claude, advance } = await billing();
    const body = { system: [text(2000, ttl)] };
    const { cacheWrite, input, billedInput } = await claude(body);
    expect(cacheWrite).toBeGreaterThan(2000);
    expect(billedInput).toBe(input + cacheWrite * (price - 1));
    for (const _ of [1, 2]) {
      advance(minutes - 1);
      expect(await claude(body)).toMatchObject({ cacheRead: cacheWrite, cacheWrite: 0 });
    }
    advance(minutes);
    expect(await claude(body)).toMatchObject({ cacheRead: 0, cacheWrite });
  });

  it("caches nothing for Anthropic with no breakpoint, or under the model's minimum", async () => {
    const { claude } = await billing();
    expect((await claude({ system: [text(2000)] })).cacheWrite).toBe(0);
    expect((await claude({ system: [text(2000, "5m")], model: "claude-haiku-4-5" })).cacheWrite).toBe(0);
  });

  it.each([
    ["claude-opus-5-5", 512],
    ["claude-sonnet-4-6", 1024],
    ["claude-opus-4-7", 2048],
    ["claude-haiku-4-5", 4096],
  ])("caches a prefix for %s from %i tokens", async (model, minimum) => {
    const { claude } = await billing();
    const writes = async (words) => (await claude({ model, tools: [], system: [text(words, "5m")] })).cacheWrite > 0;
    expect([await writes(minimum - 50), await writes(minimum)]).toEqual([false, true]);
  });

  it.each([
    [19, true],
    [20, false],
  ])("looks back from a breakpoint that is %i blocks on: %s", async (blocks, hits) => {
    const { claude } = await billing();
    await claude({ messages: [{ role: "user", content: [text(2000, "5m")] }] });
    const content = [text(2000), ...Array(blocks - 1).fill(text(1)), text(1, "5m")];
    expect((await claude({ messages: [{ role: "user", content }] })).cacheRead > 0).toBe(hits);
  });

  it("loses Anthropic's messages to a change of thinking, and everything to a change of tools", async () => {
    const { claude } = await billing();
    const body = { system: [text(2000, "5m")], messages: [{ role: "user", content: [text(3000, "5m")] }] };
    await claude(body);
    const thinking = await claude({ ...body, thinking: { type: "adaptive" } });
    expect([thinking.cacheRead, thinking.cacheWrite].map((tokens) => Math.round(tokens / 1000))).toEqual([2, 3]);
    expect((await claude({ ...body, tools: [] })).cacheRead).toBe(0);
  });

  it.each([
    ["in_memory", false],
    ["24h", true],
  ])("keeps OpenAI's prefix with retention %s", async (retention, lasts) => {
    const { openai, advance } = await billing();
    const body = { model: "gpt-5.4", prompt_cache_retention: retention };
    await openai(body);
    const { cacheRead, input } = await openai({ ...body, input: "Another question." });
    expect(cacheRead % 128).toBe(0);
    expect(input - cacheRead).toBeLessThan(140);
    advance(60);
    expect((await openai(body)).cacheRead > 0).toBe(lasts);
  });

  it("shares OpenAI's prefix only from 1,024 tokens, and under one prompt_cache_key", async () => {
    const { openai } = await billing();
    const short = { instructions: longText(900) };
    for (const body of [short, { prompt_cache_key: "a" }]) await openai(body);
    const hits = async (body) => (await openai(body)).cacheRead > 0;
    expect([await hits(short), await hits({ prompt_cache_key: "b" }), await hits({ prompt_cache_key: "a" })]).toEqual([
      false,
      false,
      true,
    ]);
  });

  it("keeps Gemini's prefix from 4,096 tokens", async () => {
    const { gemini } = await billing();
    const hits = async (words) => {
      await gemini({ contents: longText(words) });
      return (await gemini({ contents: longText(words) })).cacheRead > 0;
    };
    expect([await hits(3900), await hits(4200)]).toEqual([false, true]);
  });

  it("writes only GPT-5.6's marked prefixes in explicit mode", async () => {
    const { openai } = await billing();
    const body = { model: "gpt-5.6", prompt_cache_options: { mode: "explicit" } };
    expect((await openai(body)).cacheWrite).toBe(0);
    const content = [{ type: "input_text", text: "Rules.", prompt_cache_breakpoint: { mode: "explicit" } }];
    const { input, cacheWrite } = await openai({ ...body, input: [{ role: "user", content }, ...hello] });
    expect(cacheWrite).toBeGreaterThan(2000);
    expect(cacheWrite).toBeLessThan(input);
  });

  it("charges for GPT-5.6's implicit breakpoint, and keeps it for half an hour", async () => {
    const { openai, advance } = await billing();
    const { input, cacheWrite } = await openai({ model: "gpt-5.6" });
    expect(cacheWrite).toBe(input);
    advance(29);
    expect((await openai({ model: "gpt-5.6", input: [...hello, ...hello] })).cacheRead).toBe(input);
    advance(30);
    expect((await openai({ model: "gpt-5.6" })).cacheRead).toBe(0);
  });
});
