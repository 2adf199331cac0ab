import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { createGateway } from "../../src/worker/gateway/gateway.ts";
import { gatewaySettingsFrom } from "../../src/worker/gateway/settings.ts";

export const KEY = "sk-operator-0123456789abcdef";

/** A gateway whose three providers are all at `url`. */
export function gatewayTo(url, env = {}) {
  const settings = gatewaySettingsFrom({
    OPENAI_BASE_URL: `${url}/v1`,
    ANTHROPIC_BASE_URL: url,
    GOOGLE_GEMINI_BASE_URL: url,
    OPENAI_API_KEY: KEY,
    ANTHROPIC_API_KEY: KEY,
    GEMINI_API_KEY: KEY,
    BENCHGATE_RETRY_SECONDS: "0.2",
    ...env,
  });
  const gateway = createGateway(settings);
  onTestFinished(() => gateway.close());
  return gateway;
}

/** A session whose clock runs, with the agent's `env` and a `post` to it. */
export async function trialOn(gateway, { timeoutS = 600, ...options } = {}) {
  const session = await gateway.open({
    model: "openai/gpt-5.5",
    access: { models: [] },
    limits: { tokens: 5_000_000, usd: 100 },
    allowanceUsd: 100,
    mask: [],
    ...options,
  });
  onTestFinished(() => session.close());
  session.startClock(timeoutS);
  const post = (path, body, init = {}) =>
    fetch(session.url + path, {
      method: "POST",
      body: typeof body === "string" ? body : JSON.stringify(body),
      ...init,
    });
  const chat = (body = {}, init = {}) => post("/v1/chat/completions", { ...HELLO, ...body }, init);
  return { ...session, env: session.environment(session.url), post, chat };
}

export const HELLO = { model: "gpt-5.5", messages: [{ role: "user", content: "Hello" }] };
export const USAGE = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };

export function completion(content = "Hi", usage = USAGE) {
  return {
    model: "gpt-5.5-0423",
    choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }],
    usage,
  };
}

export const isProbe = (body) => JSON.stringify(body).includes("Say OK.");

/** A provider that does as `answer` says: return a reply, or write to the response itself. */
export async function hostThat(answer = () => completion()) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push({ path: request.url, headers: request.headers, body });
    const send = (status, reply, headers = {}) =>
      void response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(reply));
    const event = (data) => {
      if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
      response.write(`data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`);
    };
    const reply = await answer({ body, path: request.url, count: requests.length, send, event, response });
    if (reply) send(200, reply);
  });
  server.on("upgrade", (_request, socket) => socket.end("HTTP/1.1 404 Not Found\r\n\r\n"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

export const delta = (content) => ({ choices: [{ index: 0, delta: { content } }] });
