import { LLMock } from "@copilotkit/aimock";
import fc from "fast-check";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { chat } from "../../src/worker/gateway/protocols/chat.ts";
import { gemini } from "../../src/worker/gateway/protocols/gemini.ts";
import { messages } from "../../src/worker/gateway/protocols/messages.ts";
import { embeddings } from "../../src/worker/gateway/protocols/openai.ts";
import { responses } from "../../src/worker/gateway/protocols/responses.ts";
import { AGENTS } from "./agents.ts";
import { gatewayTo, hostThat, trialOn } from "./support.ts";

const mock = new LLMock({ port: 0, chunkSize: 4 });
const usage = {
  ...{ prompt_tokens: 100, completion_tokens: 10, input_tokens: 100, output_tokens: 10, total_tokens: 110 },
  ...{ promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 },
};

beforeAll(async () => {
  mock.on({ hasToolResult: true }, { content: "It holds a cat 🐈.", usage });
  mock.on({ userMessage: "box" }, { toolCalls: [{ name: "look", arguments: '{"at":"the box"}' }], usage });
  await mock.start();
});
afterAll(() => mock.stop());

describe.each(AGENTS)("$name, through its official SDK to aimock", ({ model, run }) => {
  test.each([true, false])("is measured and transcribed (stream: %s)", async (stream) => {
    const trial = await trialOn(gatewayTo(mock.url), { model });
    expect(await run(trial.env, { stream, look: ({ at }) => `A cat is in ${at}.` })).toBe("It holds a cat 🐈.");
    const { measures, paid, transcript, fault, refusals } = await trial.close();

    expect({ fault, refusals }).toEqual({ fault: undefined, refusals: [] });
    expect(measures).toMatchObject({ tokens: 220, modelCalls: 2, toolCalls: 1, costUsd: paid.usd });
    expect(measures.firstTokenS).toBeGreaterThan(0);
    expect(transcript.steps).toMatchObject([
      { source: "system", message: "You look things up." },
      { source: "user", message: "What is in the box?" },
      {
        source: "agent",
        tool_calls: [{ function_name: "look", arguments: { at: "the box" } }],
        observation: { results: [{ content: "A cat is in the box." }] },
      },
      { source: "agent", message: "It holds a cat 🐈.", metrics: { prompt_tokens: 100, completion_tokens: 10 } },
    ]);
  });
});

test("embeddings are counted, and are no step of the transcript", async () => {
  const trial = await trialOn(gatewayTo(mock.url), { access: { models: ["openai/text-embedding-3-small"] } });
  const client = new OpenAI({ baseURL: trial.env.OPENAI_BASE_URL, apiKey: trial.env.OPENAI_API_KEY });
  const reply = await client.embeddings.create({ model: "text-embedding-3-small", input: ["one", "two"] });
  expect(reply.data).toHaveLength(2);
  expect(await trial.close()).toMatchObject({
    measures: { tokens: reply.usage.prompt_tokens, modelCalls: 1 },
    transcript: undefined,
    modelVersion: undefined,
  });
});

describe("one call of 1,000 input tokens, 600 of them cached, and 100 output tokens, 70 of them reasoning", () => {
  test.each([
    {
      model: "openai/gpt-5.5",
      path: "/v1/chat/completions",
      usage: {
        prompt_tokens: 1000,
        completion_tokens: 100,
        prompt_tokens_details: { cached_tokens: 600 },
        completion_tokens_details: { reasoning_tokens: 70 },
      },
      usd: (400 * 5 + 600 * 0.5 + 100 * 30) / 1e6,
    },
    {
      model: "openai/gpt-5.5",
      path: "/v1/responses",
      usage: {
        input_tokens: 1000,
        output_tokens: 100,
        input_tokens_details: { cached_tokens: 600 },
        output_tokens_details: { reasoning_tokens: 70 },
      },
      usd: (400 * 5 + 600 * 0.5 + 100 * 30) / 1e6,
    },
    {
      model: "anthropic/claude-sonnet-4-5",
      path: "/v1/messages",
      usage: {
        input_tokens: 100,
        cache_read_input_tokens: 600,
        cache_creation_input_tokens: 300,
        cache_creation: { ephemeral_1h_input_tokens: 200 },
        output_tokens: 100,
        output_tokens_details: { thinking_tokens: 70 },
      },
      usd: (100 * 3 + 600 * 0.3 + 100 * 3.75 + 200 * 6 + 100 * 15) / 1e6,
    },
    {
      model: "google/gemini-2.5-pro",
      path: "/v1beta/models/gemini-2.5-pro:generateContent",
      usage: { promptTokenCount: 1000, cachedContentTokenCount: 600, candidatesTokenCount: 30, thoughtsTokenCount: 70 },
      usd: (400 * 1.25 + 600 * 0.125 + 100 * 10) / 1e6,
    },
  ])("counts alike at $path", async ({ model, path, usage, usd }) => {
    const host = await hostThat(() => ({ model: "v2", modelVersion: "v2", usage, usageMetadata: usage }));
    const trial = await trialOn(gatewayTo(host.url), { model });
    await trial.post(path, { model });
    expect(host.requests[0].path).toBe(path);
    expect(await trial.close()).toMatchObject({
      modelVersion: "v2",
      measures: { tokens: 1100, costUsd: expect.closeTo(usd, 9) },
      transcript: { final_metrics: { total_cached_tokens: 600, extra: { reasoning_tokens: 70 } } },
    });
  });
});

test("counting tokens is free", async () => {
  const host = await hostThat(() => ({ input_tokens: 12 }));
  const trial = await trialOn(gatewayTo(host.url), { model: "anthropic/claude-sonnet-4-5" });
  const reply = await trial.post("/v1/messages/count_tokens?beta=true", { model: "claude-sonnet-4-5" });
  expect(await reply.json()).toEqual({ input_tokens: 12 });
  expect((await trial.close()).measures).toMatchObject({ tokens: 0, modelCalls: 0 });
});

const text = fc.string({ unit: "grapheme", minLength: 1 });
const REPLIES = [
  [
    chat,
    (say, args) => ({
      choices: [
        {
          message: {
            content: say,
            tool_calls: [{ id: "c", function: { name: "f", arguments: JSON.stringify(args) } }],
          },
        },
      ],
    }),
  ],
  [
    responses,
    (say, args) => ({
      output: [
        { type: "message", content: [{ type: "output_text", text: say }] },
        { type: "function_call", call_id: "c", name: "f", arguments: JSON.stringify(args) },
      ],
    }),
  ],
  [
    messages,
    (say, input) => ({
      content: [
        { type: "text", text: say },
        { type: "tool_use", id: "c", name: "f", input },
      ],
    }),
  ],
  [
    gemini,
    (say, args) => ({
      candidates: [{ content: { parts: [{ text: say }, { functionCall: { id: "c", name: "f", args } }] } }],
    }),
  ],
];

test("a reply that is streamed and folded again says the same", () => {
  fc.assert(
    fc.property(fc.constantFrom(...REPLIES), text, text, ([protocol, replyOf], say, value) => {
      const folded = {};
      for (const { data } of protocol.streaming.unfold(replyOf(say, { value })))
        if (data !== "[DONE]") protocol.streaming.fold(folded, JSON.parse(data));
      expect(protocol.answer(folded)).toMatchObject({
        text: say,
        toolCalls: [{ id: "c", name: "f", input: { value } }],
      });
    }),
  );
});

test("an adapter reads any JSON without throwing", () => {
  const key = fc.constantFrom(
    ...["messages", "input", "contents", "parts", "content", "tools", "type", "role", "choices", "output", "delta"],
    ...["usage", "candidates", "generationConfig", "maxOutputTokens", "toString", "valueOf", "text", "message"],
  );
  const body = fc.object({ key, values: [fc.string(), fc.integer(), fc.constant(null), key], maxDepth: 4 });
  fc.assert(
    fc.property(fc.constantFrom(chat, responses, messages, gemini, embeddings), body, (protocol, json) => {
      expect(protocol.prompt(json).parts).toBeInstanceOf(Array);
      expect(protocol.providerTools(json)).toBeInstanceOf(Array);
      expect(protocol.answer(json).text).toBeTypeOf("string");
      expect(protocol.streaming?.fold({}, json) ?? 0).toBeGreaterThanOrEqual(0);
    }),
    { numRuns: 500 },
  );
});
