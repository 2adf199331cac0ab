import { describe, expect, it } from "vitest";
import {
  claudeBody,
  connect,
  geminiBody,
  hello,
  longText,
  outputFor,
  refusal,
  responseBody,
  start,
} from "./provider-support.ts";

const geminiResult = { role: "user", parts: [{ functionResponse: { name: "weather", response: {} } }] };

/** Gets an answer, and gives a function that sends `itemsOf` its output back through any client. */
const overResponses =
  (store, itemsOf) =>
  async ({ openai }) => {
    const first = await openai.responses.create({ ...responseBody, store });
    const input = [...hello, ...itemsOf(first.output), outputFor(first)];
    return ({ openai }) => openai.responses.create({ ...responseBody, store, input });
  };
const withoutEncrypted = (items) => items.map((item) => ({ ...item, encrypted_content: undefined }));

async function overMessages({ claude }) {
  const body = { ...claudeBody, model: "claude-sonnet-5-5" };
  const { content } = await claude.create(body);
  const result = { type: "tool_result", tool_use_id: content.at(-1).id, content: "rain" };
  const messages = [...hello, { role: "assistant", content }, { role: "user", content: [result] }];
  return ({ claude }) => claude.create({ ...body, messages });
}

const overGemini =
  (config, next) =>
  async ({ gemini }) => {
    const { candidates } = await gemini.generateContent({ ...geminiBody, config });
    const contents = [...geminiBody.contents, candidates[0].content, next];
    return ({ gemini }) => gemini.generateContent({ ...geminiBody, config, contents });
  };

describe.each([
  ["encrypted reasoning", overResponses(false, (items) => items), "could not be verified"],
  [
    "encrypted reasoning with no ids",
    overResponses(false, (items) => items.map(({ id, ...item }) => item)),
    "could not be verified",
  ],
  ["a stored reasoning item", overResponses(true, withoutEncrypted), "not found"],
  ["a message's id", overResponses(true, ([, message, { id, ...call }]) => [message, call]), "not found"],
  ["a thinking block", overMessages, "Invalid `signature`"],
  ["a call's thought signature", overGemini(geminiBody.config, geminiResult), "Corrupted thought signature"],
  ["an earlier turn's thought signature", overGemini({}, geminiBody.contents[0]), "Corrupted thought signature"],
])("%s", (_, begin, message) => {
  it("is taken by every provider with the same key, and by no other", async () => {
    const goOn = await begin(await start());
    await goOn(await start());
    await expect(goOn(await start({ apiKey: "other" }))).rejects.toMatchObject(refusal(message));
  });

  it("is refused after useKey, until the first key is back", async () => {
    const own = await start();
    const goOn = await begin(own);
    own.provider.useKey("other");
    await expect(goOn(own)).rejects.toThrow(/api.key/i);
    await expect(goOn(own.stranger)).rejects.toMatchObject(refusal(message));
    own.provider.useKey("key");
    await goOn(own);
  });
});

it.each([
  [
    "under another id",
    (items) => [
      { ...items[0], id: "rs_1" },
      { ...items[2], id: undefined },
    ],
    "could not be verified",
  ],
  ["by the id of a response that was not stored", withoutEncrypted, "not found"],
])("reasoning is refused %s", async (_, itemsOf, message) => {
  const { openai } = await start();
  const first = await openai.responses.create({ ...responseBody, store: false });
  const input = [...hello, ...itemsOf(first.output), outputFor(first)];
  await expect(openai.responses.create({ ...responseBody, input })).rejects.toMatchObject(refusal(message));
});

it("another account has none of the first's stored responses, cached prompts or sockets", async () => {
  const { openai, stranger, provider } = await start();
  const body = { ...responseBody, instructions: longText(2000) };
  const first = await openai.responses.create(body);
  const ask = await connect(provider);
  provider.useKey("other");
  await expect(
    stranger.openai.responses.create({ ...body, previous_response_id: first.id, input: [outputFor(first)] }),
  ).rejects.toMatchObject({ code: "previous_response_not_found" });
  expect((await stranger.openai.responses.create(body)).usage.input_tokens_details.cached_tokens).toBe(0);
  expect(await ask({})).toBe("invalid_api_key");
});

it("two providers with one key never issue the same id", async () => {
  const idFromNewProvider = async () => (await (await start()).claude.create(claudeBody)).content.at(-1).id;
  expect(await idFromNewProvider()).not.toBe(await idFromNewProvider());
});
