import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { completion, delta, gatewayTo, hostThat, isProbe, KEY, trialOn } from "./support.ts";

const saying = (message, code) => ({ error: { message, code } });
const PATIENT = { BENCHGATE_RETRY_SECONDS: "30" };

describe("the provider is to blame for", () => {
  test.each([
    ["an outage", ({ send }) => send(500, saying("Down"))],
    ["a rate limit that stays", ({ send }) => send(429, saying("Slow down"))],
    ["a wrong key", ({ send }) => send(401, saying("Wrong key"))],
    ["an empty account", ({ send }) => send(400, saying("Your credit balance is too low"))],
    ["a dropped connection", ({ response }) => void response.destroy()],
    ["a proxy's page", ({ response }) => void response.end("<html>Sign in</html>")],
    ["an error inside a 200", () => saying("No capacity", 502)],
    ["a 200 that is no answer", () => ({ code: 1113, msg: "Insufficient balance" })],
  ])("%s", async (_name, answer) => {
    const trial = await trialOn(gatewayTo((await hostThat(answer)).url));
    expect((await trial.chat()).ok).toBe(false);
    expect(await trial.stopped).toBe("fault");
    expect(await trial.close()).toMatchObject({
      fault: { kind: "provider", message: expect.stringContaining("openai/gpt-5.5 did not answer") },
      paid: { tokens: 0 },
    });
  });

  test("an outage that the agent does not sit out", async () => {
    const host = await hostThat(({ send }) => send(502, saying("Down")));
    const trial = await trialOn(gatewayTo(host.url, { BENCHGATE_RETRY_SECONDS: "2" }));
    const hangUp = new AbortController();
    const asked = trial.chat({}, { signal: hangUp.signal }).catch(() => "gave up");
    await vi.waitUntil(() => host.requests.length > 0, 10_000);
    hangUp.abort();
    expect(await asked).toBe("gave up");
    expect((await trial.close()).fault.message).toContain("HTTP 502: Down");
  });

  test("a stream that it drops, even if it answers a probe", async () => {
    const host = await hostThat(({ body, event, response }) => {
      if (isProbe(body)) return completion();
      event(delta("Hi"));
      response.end();
    });
    const trial = await trialOn(gatewayTo(host.url));
    await expect((await trial.chat({ stream: true })).text()).rejects.toThrow();
    expect((await trial.close()).fault.message).toContain("the stream broke off");
  });

  test("silence until the agent's time is up", async () => {
    const host = await hostThat(({ body, send }) => (isProbe(body) ? send(504, {}) : undefined));
    const trial = await trialOn(gatewayTo(host.url), { timeoutS: 0.3 });
    trial.chat().catch(() => {});
    await Promise.all([trial.stopped, vi.waitUntil(() => host.requests.length > 0, 10_000)]);
    expect((await trial.close()).fault.kind).toBe("provider");
  });

  test.each([
    [false, "provider"],
    [true, undefined],
  ])("a stream that it breaks, unless the agent is answered later (%s)", async (askAgain, kind) => {
    const host = await hostThat(({ count, event, response }) => {
      if (count > 1) return completion();
      event(delta("Hi"));
      event({ error: { type: "overloaded_error", message: "Overloaded" } });
      response.end();
    });
    const trial = await trialOn(gatewayTo(host.url));
    expect(await (await trial.chat({ stream: true })).text()).toContain("Overloaded");
    if (askAgain) await trial.chat();
    expect((await trial.close()).fault?.kind).toBe(kind);
  });
});

describe("a control", () => {
  const long = (words) => ({ messages: [{ role: "user", content: "text ".repeat(words) }] });
  const sizeOf = (body) => JSON.stringify(body.messages).length;

  /** A trial that can draw on a recording of base's, which opened with a short request and went on to a long one. */
  async function afterBase(answer, env) {
    let broken = false;
    const host = await hostThat((request) => (broken ? answer(request) : completion()));
    const gateway = gatewayTo(host.url, env);
    const base = await trialOn(gateway);
    await base.chat({ temperature: 0.5 });
    await base.chat({ messages: [{ role: "assistant", content: "Hi" }, ...long(2000).messages] });
    const { recording } = await base.close();
    broken = true;
    return { host, gateway, trial: await trialOn(gateway, { control: async () => recording }) };
  }

  test.each([400, 403, 413, 429])(
    "is as large as the request, which shows a %i for size to be the provider's",
    async (status) => {
      const { trial, host } = await afterBase(({ body, send }) =>
        sizeOf(body) > 5000 ? send(status, {}) : completion(),
      );
      await trial.chat(long(1500));
      expect((await trial.close()).fault.kind).toBe("provider");
      expect(host.requests.findLast(({ body }) => body.temperature === 0.5).body.messages.length).toBe(2);
    },
  );

  test("is no larger than what base has had answered, so an overflow is the agent's", async () => {
    const { trial } = await afterBase(({ body, send }) => (sizeOf(body) > 20_000 ? send(400, {}) : completion()));
    expect((await trial.chat(long(8000))).status).toBe(400);
    expect(await trial.close()).toMatchObject({ fault: undefined, paid: { tokens: 110 }, measures: { tokens: 0 } });
  });

  test("is not asked about the account's balance, even where a small request is answered", async () => {
    const { trial } = await afterBase(({ body, send }) => (body.temperature ? completion() : send(402, {})));
    await trial.chat();
    expect((await trial.close()).fault.kind).toBe("provider");
  });

  test.each([400, 402])("has a %i for a spent budget waited out, and reported meanwhile", async (status) => {
    let spent = true;
    const { trial, gateway } = await afterBase(
      ({ send }) => (spent ? send(status, saying("No")) : completion()),
      PATIENT,
    );
    const asked = trial.chat();
    const [outage] = await vi.waitUntil(() => gateway.outages().length > 0 && gateway.outages(), 20_000);
    expect(outage).toMatchObject({ model: "openai/gpt-5.5", cause: expect.stringContaining(`HTTP ${status}`) });
    spent = false;
    expect((await asked).status).toBe(200);
    expect([(await trial.close()).fault, gateway.outages()]).toEqual([undefined, []]);
  });

  test.each([
    ["an error of no known kind", { error: { message: "Upstream failed." } }],
    ["the reason `error`", { choices: [{ index: 0, delta: {}, finish_reason: "error" }] }],
  ])("streams as the request did, which shows streams that end in %s to be the provider's", async (_, last) => {
    const host = await hostThat(({ body, event, response }) => {
      if (!body.stream) return completion();
      for (const data of [delta("Hi"), last, "[DONE]"]) event(data);
      response.end();
    });
    const trial = await trialOn(gatewayTo(host.url));
    await (await trial.chat({ stream: true })).text();
    expect((await trial.close()).fault.kind).toBe("provider");
  });

  test.each([
    ["every call", () => true, "provider"],
    ["only the agent's own call", (body) => body.seed, undefined],
  ])("gets only as long as the agent waits, where %s has become slower than that", async (_, isSlow, kind) => {
    const { trial } = await afterBase(({ body }) => sleep(isSlow(body) ? 2500 : 0, completion()));
    await expect(trial.chat({ seed: 1 }, { signal: AbortSignal.timeout(1500) })).rejects.toThrow();
    const { fault, unanswered } = await trial.close();
    expect([fault?.kind, unanswered]).toEqual([kind, true]);
  });

  test("with no recording of base's is no larger than what this trial has had answered", async () => {
    const host = await hostThat(({ body, send }) => (sizeOf(body) > 20_000 ? send(400, {}) : completion()));
    const trial = await trialOn(gatewayTo(host.url));
    for (const words of [1, 8000, 100]) await trial.chat(long(words));
    const { fault, unanswered, measures } = await trial.close();
    expect([fault, unanswered, measures.modelCalls]).toEqual([undefined, undefined, 2]);
  });

  test("does not have a wrong key waited for", async () => {
    const { trial } = await afterBase(({ send }) => send(401, {}), { BENCHGATE_RETRY_SECONDS: "" });
    await trial.chat();
    expect(await trial.stopped).toBe("fault");
  });
});

describe("the agent is to blame for", () => {
  test.each([
    [400, "Unknown parameter"],
    [400, "Unknown parameter: 'credit balance'"],
    [404, "No such endpoint"],
    [429, "Request too large for gpt-5.5"],
    [500, "Failed to parse the tool call"],
  ])("a request that alone gets %i %s", async (status, message) => {
    const host = await hostThat(({ body, send }) => (isProbe(body) ? completion() : send(status, saying(message))));
    const trial = await trialOn(gatewayTo(host.url));
    const response = await trial.chat();
    expect([response.status, await response.json()]).toEqual([status, saying(message)]);
    expect(await trial.close()).toMatchObject({ fault: undefined, refusals: [expect.stringContaining(message)] });
  });

  test("the time that went on retrying such a request", async () => {
    const host = await hostThat(({ body, send }) => (isProbe(body) ? completion() : send(500, {})));
    const trial = await trialOn(gatewayTo(host.url));
    await trial.chat();
    expect(trial.elapsedS()).toBeGreaterThanOrEqual(0.19);
  });

  test("leaving with such a request open", async () => {
    const host = await hostThat(({ body, send }) => (isProbe(body) ? completion() : send(500, {})));
    const trial = await trialOn(gatewayTo(host.url, { BENCHGATE_RETRY_SECONDS: "2" }));
    trial.chat().catch(() => {});
    await vi.waitUntil(() => host.requests.length > 0, 10_000);
    expect((await trial.close()).fault).toBeUndefined();
  });
});

describe("backoff", () => {
  test("obeys retry-after, stops the agent's clock, and tells the other workers", async () => {
    const host = await hostThat(({ count, send }) =>
      count === 1 ? send(429, {}, { "retry-after": "1" }) : completion(),
    );
    const gateway = gatewayTo(host.url, PATIENT);
    const trial = await trialOn(gateway);
    const start = Date.now();
    const answer = trial.chat();
    const { openai } = await vi.waitUntil(() => gateway.backoff().openai && gateway.backoff(), { interval: 5 });
    expect(Date.now() + openai).toBeGreaterThanOrEqual(start + 1000);
    expect((await answer).status).toBe(200);
    expect(trial.elapsedS()).toBeLessThan((Date.now() - start) / 1000 - 0.9);
    expect(await trial.close()).toMatchObject({ fault: undefined, measures: { modelCalls: 1 } });
  });

  test("holds for as long as another worker was told to", async () => {
    const host = await hostThat(() => completion(String(Date.now())));
    const gateway = gatewayTo(host.url);
    const trial = await trialOn(gateway);
    const until = Date.now() + 300;
    gateway.hold({ openai: 300 });
    const { choices } = await (await trial.chat()).json();
    expect(Number(choices[0].message.content)).toBeGreaterThanOrEqual(until - 2);
  });

  test("retries a stream whose first event is an error", async () => {
    const host = await hostThat(({ count, event, response }) => {
      for (const data of count === 1 ? [{ error: { code: "server_error" } }] : [delta("Hi"), "[DONE]"]) event(data);
      response.end();
    });
    const trial = await trialOn(gatewayTo(host.url));
    expect(await (await trial.chat({ stream: true })).text()).not.toContain("error");
  });

  test("is not sat through again by each trial of one outage", async () => {
    const host = await hostThat(({ send }) => send(503, {}));
    const gateway = gatewayTo(host.url);
    await (await trialOn(gateway)).chat();
    const before = host.requests.length;
    const next = await trialOn(gateway);
    await next.chat();
    expect([host.requests.length - before, await next.stopped]).toEqual([2, "fault"]);
  });
});

test.each([200, 400, 401])("a key that the provider quotes in a %i reaches nobody", async (status) => {
  const quoted = `Got ${KEY}, that is ${KEY.slice(0, 8)}*******${KEY.slice(-4)}.`;
  const host = await hostThat(({ send }) => send(status, status === 200 ? completion(quoted) : saying(quoted)));
  const trial = await trialOn(gatewayTo(host.url));
  const seen = (await (await trial.chat()).text()) + JSON.stringify(await trial.close());
  expect(seen).toContain("Got [key], that is [key].");
  expect(seen).not.toContain("sk-");
});
