/** The other services that speak OpenAI's protocols. */
import { describe, expect, it } from "vitest";
import { chatBody, eventsOf, hello, longText, refusal, responseBody, start } from "./provider-support.ts";

const resultFor = ({ tool_calls }) => ({ role: "tool", tool_call_id: tool_calls[0].id, content: "rain" });
const withoutReasoning = ({ role, content, tool_calls }) => ({
  role,
  content,
  tool_calls: tool_calls.map(({ extra_content, ...call }) => call),
});

/** Gets a call from the model, and gives a function that sends a request with its result. */
async function afterCall(change) {
  const { openai } = await start();
  const body = { ...chatBody, ...change };
  const { message } = (await openai.chat.completions.create(body)).choices[0];
  const goOn = (sent, later = [], client = openai) =>
    client.chat.completions.create({ ...body, messages: [...hello, sent, resultFor(message), ...later] });
  return { message, goOn };
}

describe("a call that lost its reasoning", () => {
  it.each([
    ["deepseek-v4-pro", "reasoning_content"],
    ["google/gemini-3.5-flash", "thought_signature"],
    ["gemini-3.5-flash", "thought_signature"],
  ])("is refused by %s", async (model, missing) => {
    const { message, goOn } = await afterCall({ model });
    expect((await goOn(message)).choices[0].message.content).toBe("Heard: rain");
    await expect(goOn(withoutReasoning(message))).rejects.toMatchObject(refusal(missing));
  });

  it.each([
    [{ model: "deepseek-v4-pro", thinking: { type: "disabled" } }, []],
    [{ model: "google/gemini-2.5-pro" }, []],
    [{ model: "google/gemini-3.5-flash" }, hello],
  ])("is taken where none is needed (%#)", async (change, later) => {
    const { message, goOn } = await afterCall(change);
    expect((await goOn(withoutReasoning(message), later)).choices).toHaveLength(1);
  });

  it("is refused by DeepSeek in later turns too", async () => {
    const { message, goOn } = await afterCall({ model: "deepseek-v4-pro" });
    await expect(goOn(withoutReasoning(message), hello)).rejects.toMatchObject(refusal("reasoning_content"));
  });
});

it.each(["google/gemini-3.5-flash", "gemini-3.5-flash"])("%s refuses another account's signature", async (model) => {
  const { message, goOn } = await afterCall({ model });
  const { openai } = await start({ apiKey: "other" });
  await expect(goOn(message, [], openai)).rejects.toMatchObject(refusal("Corrupted thought signature"));
});

it("GPT-5.6 takes tools over Chat Completions only with no reasoning", async () => {
  const { openai, provider } = await start();
  const send = (change) => openai.chat.completions.create({ ...chatBody, model: "gpt-5.6-sol", ...change });
  for (const reasoning_effort of [undefined, "low"])
    await expect(send({ reasoning_effort })).rejects.toMatchObject(refusal("Function tools"));
  await send({ reasoning_effort: "none" });
  await send({ reasoning_effort: "low", tools: undefined });
  expect(provider.totals().requests).toBe(2);
});

it("a host's own parameter is unknown to the others", async () => {
  const { openai } = await start();
  const send = (model) => openai.chat.completions.create({ ...chatBody, model, provider: { sort: "price" } });
  await send("openai/gpt-5.5");
  await expect(send("gpt-5.5")).rejects.toMatchObject(refusal("provider"));
});

describe("usage", () => {
  const lastChunk = async (openai, model) =>
    (await eventsOf(await openai.chat.completions.create({ ...chatBody, model, stream: true }))).at(-1);

  it("holds OpenRouter's bill, however it is asked", async () => {
    const { openai, provider } = await start();
    const model = "qwen/qwen3-coder";
    const answers = [
      await openai.chat.completions.create({ ...chatBody, model }),
      await lastChunk(openai, model),
      await openai.responses.create({ ...responseBody, model }),
    ];
    const { billedInput, output } = provider.totals();
    expect(answers.reduce((sum, { usage }) => sum + usage.cost * 1e6, 0)).toBeCloseTo(billedInput + 5 * output);
  });

  it.each([
    ["mistral-medium-latest", "num_cached_tokens", false],
    ["deepseek-v4-pro", "prompt_cache_hit_tokens", true],
  ])("of %s counts cached tokens as %s", async (model, field, hasDetails) => {
    const { openai, provider } = await start();
    const body = { model, messages: [{ role: "user", content: longText(2000) }] };
    await openai.chat.completions.create(body);
    const { usage } = await openai.chat.completions.create(body);
    expect(usage[field]).toBeGreaterThan(1800);
    expect([usage[field], "prompt_tokens_details" in usage]).toEqual([provider.totals().cacheRead, hasDetails]);
  });

  it.each([
    ["llama-3.3-70b-versatile", undefined],
    ["openai/gpt-oss-120b", "groq"],
  ])("is streamed by Groq as x_groq.usage, for %s with host %s", async (model, host) => {
    const { openai, provider } = await start({ host });
    const { usage, x_groq } = await lastChunk(openai, model);
    const { input, output } = provider.totals();
    expect([usage, x_groq.usage]).toMatchObject([undefined, { prompt_tokens: input, completion_tokens: output }]);
  });
});
