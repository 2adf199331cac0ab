/** Parameters and headers that the model never sees, and that a provider checks all the same. */
import { AzureOpenAI } from "openai";
import { describe, expect, it } from "vitest";
import { chatBody, claudeBody, refusal, responseBody, start } from "./provider-support.ts";

const text = (length) => "x".repeat(length);
const pairs = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`key${at}`, "value"]));

describe.each([
  ["Chat Completions", (openai, change) => openai.chat.completions.create({ ...chatBody, store: true, ...change })],
  ["Responses", (openai, change) => openai.responses.create({ ...responseBody, ...change })],
])("%s", (_, send) => {
  it.each([
    ["metadata", { turn: 1 }],
    ["metadata", { turn: text(513) }],
    ["metadata", { [text(65)]: "a" }],
    ["metadata", pairs(17)],
    ["user", 7],
    ["user", text(65)],
    ["safety_identifier", text(65)],
    ["store", "yes"],
    ["service_tier", "cheap"],
    ["stream_options", { include_obfuscation: false }],
    ["prompt_cache_key", text(65)],
    ["prompt_cache_retention", "1h"],
    ["prompt_cache_options", { ttl: "30m" }],
    ["trace_id", "a"],
  ])("refuses %s (%#)", async (name, value) => {
    const { openai } = await start();
    await expect(send(openai, { [name]: value })).rejects.toMatchObject(refusal(name));
  });

  it("takes each up to its limit", async () => {
    const { openai, provider } = await start();
    const metadata = { ...pairs(15), [text(64)]: text(512) };
    await send(openai, { metadata, user: text(64), safety_identifier: text(64), prompt_cache_key: text(64) });
    expect(provider.totals().requests).toBe(1);
  });

  it("from GPT-5.6 takes prompt_cache_options, and of the old retentions only 24h", async () => {
    const { openai } = await start();
    const body = { model: "gpt-5.6", tools: undefined, prompt_cache_options: { ttl: "30m" } };
    await send(openai, { ...body, prompt_cache_retention: "24h" });
    await expect(send(openai, { ...body, prompt_cache_retention: "in_memory" })).rejects.toMatchObject(refusal("24h"));
    await expect(send(openai, { ...body, prompt_cache_options: { ttl: "24h" } })).rejects.toMatchObject(refusal("ttl"));
  });

  it("is served to Azure's client", async () => {
    const { provider } = await start();
    await send(new AzureOpenAI({ endpoint: provider.url, apiKey: "key", apiVersion: "preview", maxRetries: 0 }), {});
    expect(provider.totals().requests).toBe(1);
  });
});

it("Chat Completions takes metadata only for a completion that is stored", async () => {
  const { openai } = await start();
  await expect(openai.chat.completions.create({ ...chatBody, metadata: pairs(1) })).rejects.toMatchObject(
    refusal("store"),
  );
});

describe("Anthropic Messages", () => {
  it.each([
    [{ metadata: { turn: "1" } }, {}, "turn"],
    [{ metadata: { user_id: 7 } }, {}, "user_id"],
    [{ metadata: { user_id: text(513) } }, {}, "user_id"],
    [{ user: "a" }, {}, "user"],
    [{ speed: "slow" }, {}, "speed"],
    [{}, { "anthropic-version": "2024-01-01" }, "anthropic-version"],
    [{ temperature: 0 }, { "anthropic-version": "2026-10-21" }, "temperature"],
    [{}, { "anthropic-version": null }, "anthropic-version"],
    [{}, { "anthropic-beta": "context-1m-2025-08-07,made-up-2026-01-01" }, "made-up-2026-01-01"],
  ])("refuses a parameter or header (%#)", async (change, headers, message) => {
    const { claude } = await start();
    await expect(claude.create({ ...claudeBody, ...change }, { headers })).rejects.toMatchObject(refusal(message));
  });

  it("takes a temperature under the older version", async () => {
    const { claude, provider } = await start();
    await claude.create({ ...claudeBody, temperature: 0 }, { headers: { "anthropic-version": "2023-06-01" } });
    expect(provider.totals().requests).toBe(1);
  });

  it.each(["context-1m-2025-08-07, interleaved-thinking-2025-05-14", "claude-code-20250219,unpublished-2026-12-01"])(
    "takes a user_id, and the betas %s",
    async (betas) => {
      const { claude, provider } = await start();
      await claude.create({ ...claudeBody, metadata: { user_id: "a" } }, { headers: { "anthropic-beta": betas } });
      expect(provider.totals().requests).toBe(1);
    },
  );
});

it("Gemini refuses an unknown parameter", async () => {
  const { provider } = await start();
  const body = JSON.stringify({ contents: [{ parts: [{ text: "Hello." }] }], metadata: {} });
  const response = await fetch(`${provider.url}/v1beta/models/gemini-3.5-flash:generateContent?key=key`, {
    method: "POST",
    body,
  });
  expect([response.status, provider.rejections()]).toEqual([400, [expect.stringContaining("metadata")]]);
});
