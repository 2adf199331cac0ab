/**
 * What the gateway adds to a request, and the memory that it needs for 200 streams. The gateway runs in a process of
 * its own, and the provider is a stand-in that answers at once.
 */
import { fork } from "node:child_process";
import { once } from "node:events";
import { Agent, createServer, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createGateway } from "../src/worker/gateway/gateway.ts";
import { gatewaySettingsFrom } from "../src/worker/gateway/settings.ts";
import { holdTo, percentile, timed } from "./targets.ts";

const STREAMS = 200;
const STREAM_EVENTS = 1000;
/** This file as JavaScript. The gateway's process runs that, as a worker does, with no TypeScript loader in its memory. */
const COMPILED = fileURLToPath(new URL("../node_modules/.cache/benchgate/gateway-bench.mjs", import.meta.url));
const agent = new Agent({ keepAlive: true });

async function serveGateway(): Promise<void> {
  const gateway = createGateway(gatewaySettingsFrom(process.env));
  const limits = { tokens: 1e12, usd: 1e9 };
  const open = () =>
    gateway.open({ model: "openai/gpt-5.5", access: { models: [] }, limits, allowanceUsd: 1e9, mask: [] });
  const sessions = await Promise.all(Array.from({ length: STREAMS }, open));
  process.send?.(sessions.map(({ url }) => url));
  await once(process, "message");
  await Promise.all(sessions.map((session) => session.close()));
  await gateway.close();
  process.send?.(process.resourceUsage().maxRSS / 1024, () => process.disconnect());
}

async function answer(body: { stream?: boolean; max_tokens: number }, response: ServerResponse): Promise<void> {
  const head = { id: "chatcmpl-0123456789abcdefghijklmnopqrs", created: 1, model: "gpt-5.5", service_tier: "default" };
  const usage = { prompt_tokens: 1000, completion_tokens: body.max_tokens };
  if (!body.stream) {
    const message = { role: "assistant", content: " word".repeat(body.max_tokens) };
    response.end(JSON.stringify({ ...head, choices: [{ message, finish_reason: "stop" }], usage }));
    return;
  }
  const send = (chunk: object): boolean => response.write(`data: ${JSON.stringify({ ...head, ...chunk })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (let sent = 1; sent <= body.max_tokens; sent++) {
    send({ choices: [{ index: 0, delta: { content: " word" }, logprobs: null, finish_reason: null }] });
    if (sent % 50 === 0) await sleep(250);
  }
  send({ choices: [], usage });
  response.end("data: [DONE]\n\n");
}

/** A conversation of about `kilobytes`, whose last message is new each time. */
function bodyOf(kilobytes: number, stream: boolean, tokens: number): string {
  const code = (turn: number): string => `${turn}: const total = items.reduce((sum, item) => sum + item.price, 0);\n`;
  const messages = Array.from({ length: kilobytes / 2 }, (_, turn) => ({
    role: "user",
    content: code(turn).repeat(30),
  }));
  messages.push({ role: "user", content: code(Math.random()) });
  return JSON.stringify({ model: "gpt-5.5", stream, max_tokens: tokens, messages });
}

async function post(url: string, body: string): Promise<void> {
  const [response] = await once(request(`${url}/v1/chat/completions`, { method: "POST", agent }).end(body), "response");
  const said = await text(response);
  if (!said.includes(" word")) throw new Error(said);
}

/** Runs `work` on the sessions of a new gateway process, and gives that process's peak memory in MB. */
async function withGateway(providerUrl: string, work: (urls: string[]) => Promise<unknown>): Promise<number> {
  const env = { ...process.env, OPENAI_BASE_URL: `${providerUrl}/v1`, OPENAI_API_KEY: "sk-bench-0123456789" };
  const child = fork(COMPILED, { env, execArgv: [] });
  await work((await once(child, "message"))[0]);
  child.send("done");
  return (await once(child, "message"))[0];
}

async function timeRequests(direct: string, session: string): Promise<void> {
  for (const kilobytes of [4, 40, 200])
    for (const stream of [false, true]) {
      const [straight, through]: [number[], number[]] = [[], []];
      for (let round = 0; round < 400; round++) {
        const body = bodyOf(kilobytes, stream, 40);
        straight.push(await timed(() => post(direct, body)));
        through.push(await timed(() => post(session, body)));
      }
      const name = `added at the median to a ${kilobytes} KB request${stream ? ", streamed" : ""}`;
      holdTo(name, percentile(through, 0.5) - percentile(straight, 0.5), { atMost: 3 }, " ms");
    }
}

async function measure(): Promise<void> {
  const { build } = await import("esbuild");
  const entryPoints = [fileURLToPath(import.meta.url)];
  await build({ entryPoints, outfile: COMPILED, bundle: true, packages: "external", platform: "node", format: "esm" });
  const provider = createServer(async (incoming, response) => answer(JSON.parse(await text(incoming)), response));
  await once(provider.listen(0, "127.0.0.1"), "listening");
  const direct = `http://127.0.0.1:${(provider.address() as AddressInfo).port}`;
  await withGateway(direct, ([session = ""]) => timeRequests(direct, session));
  const streamAll = (urls: string[]): Promise<unknown> =>
    Promise.all(urls.map((url) => post(url, bodyOf(100, true, STREAM_EVENTS))));
  const name = `peak memory with ${STREAMS} trials, each streaming ${STREAM_EVENTS} events for a 100 KB request`;
  holdTo(name, await withGateway(direct, streamAll), { atMost: 300 }, " MB");
  provider.close().closeAllConnections();
}

await (process.send ? serveGateway() : measure());
