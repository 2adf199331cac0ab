import { describe, expect, it } from "vitest";
import {
  chatBody,
  claudeBody,
  connect,
  eventsOf,
  geminiBody,
  longText,
  responseBody,
  start,
} from "./provider-support.ts";

const statusOf = (answer) =>
  answer.then(
    () => 200,
    ({ status }) => status,
  );

/** Each protocol's streamed request, with a limit on its output, and where its first event names the model. */
const PROTOCOLS = [
  [
    "Chat Completions",
    ({ openai }, max) => openai.chat.completions.create({ ...chatBody, max_completion_tokens: max, stream: true }),
    (event) => event.model,
  ],
  [
    "Responses",
    ({ openai }, max) => openai.responses.create({ ...responseBody, max_output_tokens: max, stream: true }),
    (event) => event.response.model,
  ],
  [
    "Messages",
    ({ claude }, max = 32_000) => claude.create({ ...claudeBody, max_tokens: max, stream: true }),
    (event) => event.message.model,
  ],
  [
    "Gemini",
    ({ gemini }, max) => gemini.generateContentStream({ ...geminiBody, config: { maxOutputTokens: max } }),
    (event) => event.modelVersion,
  ],
];

describe.each(PROTOCOLS)("%s", (_, open, modelOf) => {
  const read = async (clients, max) => eventsOf(await open(clients, max));

  it("gets 402 for more than an OpenRouter balance covers, while a small request passes", async () => {
    const clients = await start();
    const status = (max) => statusOf(read(clients, max));
    clients.provider.setBalance({ tokens: 1000, style: "openrouter" });
    expect([await status(4000), await status(), await status(16)]).toEqual([402, 402, 200]);
    clients.provider.setBalance();
    expect(await status(4000)).toBe(200);
  });

  it("gets 400 for any request once a LiteLLM budget is spent, which is no fault of the request", async () => {
    const clients = await start();
    clients.provider.setBalance({ tokens: 1, style: "litellm" });
    await read(clients, 4000);
    await expect(read(clients, 16)).rejects.toMatchObject({ status: 400, message: expect.stringContaining("Budget") });
    expect(clients.provider.rejections()).toEqual([]);
  });

  it("loses a stream midway, and is billed for all of it", async () => {
    const clients = await start();
    clients.provider.dropStreams({ after: 1, times: 1 });
    await read(clients);
    const { output } = clients.provider.totals();
    const started = await open(clients);
    await expect(eventsOf(started)).rejects.toThrow();
    await read(clients);
    expect(clients.provider.totals()).toMatchObject({ requests: 3, refused: 0, output: 3 * output });
  });

  it("is answered by the model version that was set", async () => {
    const clients = await start();
    const named = async () => modelOf((await read(clients))[0]);
    const asked = await named();
    clients.provider.setModelVersion("next-version");
    expect(await named()).toBe("next-version");
    clients.provider.setModelVersion();
    expect(await named()).toBe(asked);
  });
});

it("an OpenRouter balance must cover the prompt too, and goes down with each answer", async () => {
  const { openai, provider } = await start();
  const status = () =>
    statusOf(openai.responses.create({ ...responseBody, input: longText(600), max_output_tokens: 16 }));
  provider.setBalance({ tokens: 1000, style: "openrouter" });
  expect([await status(), await status()]).toEqual([200, 402]);
});

it("a WebSocket is closed midway through a dropped stream", async () => {
  const { provider } = await start();
  provider.dropStreams({ times: 1 });
  expect(await (await connect(provider))({})).toBe("closed");
  expect(await (await connect(provider))({})).toMatchObject({ status: "completed" });
});
