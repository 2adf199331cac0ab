import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { completion, delta, gatewayTo, HELLO, hostThat, trialOn } from "./support.ts";

const [CHAT, RESPONSES, MESSAGES] = ["/v1/chat/completions", "/v1/responses", "/v1/messages"];
const GEMINI = "/v1beta/models/gpt-5.5:generateContent";
const URL = "https://example.com/a.png";
const user = (block) => [{ role: "user", content: [block] }];

async function refusalOf(path, body, access = {}) {
  const host = await hostThat();
  const trial = await trialOn(gatewayTo(host.url), { access: { models: [], ...access } });
  const response = await trial.post(path, typeof body === "string" ? body : { model: "gpt-5.5", ...body });
  const { fault, refusals } = await trial.close();
  expect([fault, host.requests.length]).toEqual([undefined, response.ok ? 1 : 0]);
  return refusals[0];
}

describe("a trial is refused", () => {
  test.each([
    ["another model", CHAT, { model: "gpt-5.5-pro" }, "access.models"],
    ["another model in the path", "/v1beta/models/other:generateContent", {}, "access.models"],
    ["a model under a second spelling", CHAT, { Model: "other" }, "lower case"],
    ["an endpoint that is no model's", "/v1/files", {}, "not a model's endpoint"],
    ["another's stored response", RESPONSES, { previous_response_id: "resp_1" }, "no response with that"],
    ["another's stored item", RESPONSES, { input: [{ id: "msg_1" }] }, "no item"],
    ["a body that is not JSON", CHAT, "hello", "JSON object"],
    ["a body that nests too deep", CHAT, `{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`, "nests"],
    ["a body that is too large", CHAT, { padding: "x".repeat(33 * 2 ** 20) }, "32 MB"],
  ])("%s", async (_name, path, body, message) => {
    expect(await refusalOf(path, body)).toContain(message);
  });

  test("an endpoint that the policy leaves out", async () => {
    expect(await refusalOf(RESPONSES, {}, { endpoints: ["chat"] })).toContain("access.endpoints");
  });

  test.each([
    ["web_search", CHAT, { web_search_options: {} }],
    ["models", CHAT, { models: ["more-expensive"] }],
    ["url_input", CHAT, { messages: user({ type: "image_url", image_url: { url: URL } }) }],
    ["web_search", RESPONSES, { tools: [{ type: "web_search_preview_2025_03_11" }] }],
    ["mcp", RESPONSES, { input: [{ type: "additional_tools", tools: [{ type: "mcp" }] }] }],
    ["shell", RESPONSES, { tools: [{ type: "shell", environment: { type: "container_auto" } }] }],
    ["not_invented_yet", RESPONSES, { tools: [{ type: "not_invented_yet" }] }],
    ["background", RESPONSES, { background: true }],
    ["url_input", RESPONSES, { input: user({ type: "input_file", file_url: URL }) }],
    ["file_id", RESPONSES, { input: user({ type: "input_file", file_id: "file-1" }) }],
    ["web_fetch", MESSAGES, { tools: [{ type: "web_fetch_20250910" }] }],
    ["mcp_servers", MESSAGES, { mcp_servers: [{ url: URL }] }],
    ["url_input", MESSAGES, { messages: user({ type: "image", source: { type: "url", url: URL } }) }],
    ["google_search", GEMINI, { tools: [{ googleSearch: {} }] }],
    ["url_context", GEMINI, { tools: { url_context: {} } }],
    ["url_input", GEMINI, { contents: [{ parts: [{ fileData: { fileUri: URL } }] }] }],
  ])("%s at %s, unless the policy allows it", async (name, path, body) => {
    expect(await refusalOf(path, body)).toContain(`"${name}" runs at the provider`);
    expect(await refusalOf(path, body, { providerTools: [name] })).toBeUndefined();
  });

  test.each([
    [CHAT, { messages: user({ type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } }) }],
    [MESSAGES, { messages: user({ type: "tool_use", input: { url: URL } }), tools: [{ type: "bash_20250124" }] }],
    [RESPONSES, { input: URL, tools: [{ type: "namespace", tools: [{ type: "function" }] }, { type: "apply_patch" }] }],
  ])("nothing that stays in the sandbox, at %s", async (path, body) => {
    expect(await refusalOf(path, body)).toBeUndefined();
  });
});

describe("limits", () => {
  const asking = { messages: [{ role: "user", content: "word ".repeat(90) }], max_tokens: 10 };

  test("hold when an agent sends many requests at once", async () => {
    const host = await hostThat(() => sleep(5, completion()));
    const trial = await trialOn(gatewayTo(host.url), { limits: { tokens: 1000, usd: 100 } });
    await Promise.all(Array.from({ length: 60 }, () => trial.chat(asking)));
    expect(await trial.stopped).toBe("tokens");
    const refusals = [expect.stringContaining("limits.tokens is 1000")];
    expect(await trial.close()).toMatchObject({ fault: undefined, paid: { tokens: 990 }, refusals });
  });

  test("leave calls that fit to run side by side", async () => {
    const open = [];
    const host = await hostThat(({ send }) => {
      if (open.push(send) === 10) for (const answer of open) answer(200, completion());
    });
    const trial = await trialOn(gatewayTo(host.url));
    await Promise.all(Array.from({ length: 10 }, () => trial.chat()));
    expect((await trial.close()).measures.modelCalls).toBe(10);
  });

  test.each([
    [{ usd: 0.002, allowanceUsd: 0.002 }, "tokens", undefined],
    [{ usd: 5, allowanceUsd: 0.002 }, "fault", "allowance"],
  ])("with %j stop the trial for %s", async ({ usd, allowanceUsd }, stop, kind) => {
    const trial = await trialOn(gatewayTo((await hostThat()).url), { limits: { tokens: 1e6, usd }, allowanceUsd });
    while ((await trial.chat(asking)).ok);
    const { fault, paid } = await trial.close();
    expect([await trial.stopped, fault?.kind, paid.tokens]).toEqual([stop, kind, 220]);
  });

  test("cut off a stream that runs past them", async () => {
    const host = await hostThat(async ({ event, response }) => {
      while (!response.destroyed) await sleep(1, event(delta("word ".repeat(20))));
    });
    const trial = await trialOn(gatewayTo(host.url), { limits: { tokens: 1000, usd: 100 } });
    await expect((await trial.chat({ stream: true })).text()).rejects.toThrow();
    const { fault, paid } = await trial.close();
    expect([await trial.stopped, fault]).toEqual(["tokens", undefined]);
    expect(paid.tokens).toBeGreaterThan(1000);
  });

  test("refuse more answers at once than they can pay for", async () => {
    const host = await hostThat();
    const trial = await trialOn(gatewayTo(host.url), { limits: { tokens: 100_000, usd: 100 } });
    await trial.chat({ ...HELLO, n: 128 });
    expect([await trial.stopped, host.requests]).toEqual(["tokens", []]);
  });

  test("do not take an image's encoding for text", async () => {
    const trial = await trialOn(gatewayTo((await hostThat()).url), { limits: { tokens: 10_000, usd: 100 } });
    const url = `data:image/png;base64,${"AAAA".repeat(2 ** 20)}`;
    expect((await trial.chat({ messages: user({ type: "image_url", image_url: { url } }) })).status).toBe(200);
  });
});
