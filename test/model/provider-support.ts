import { once } from "node:events";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { expect, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { startProvider } from "../../demo/model/provider/provider.ts";

export const MINUTE = 60_000;
const schema = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
export const longText = (words) => Array.from({ length: words }, (_, at) => (at % 2 ? "cat" : "dog")).join(" ");

/** Asks for the weather, then repeats what it was told. */
const script = ({ messages, tools }) =>
  messages.at(-1).role === "tool" || tools.length === 0
    ? { text: `Heard: ${messages.at(-1).text.slice(0, 20)}` }
    : { reasoning: "Ask the tool.", text: "Looking.", calls: [{ name: "weather", input: { city: "Oslo" } }] };

export async function start(options = {}) {
  const provider = await startProvider({ script, apiKey: "key", ...options });
  onTestFinished(() => provider.close());
  const clients = (apiKey) => ({
    openai: new OpenAI({ apiKey, baseURL: `${provider.url}/v1`, maxRetries: 0 }),
    claude: new Anthropic({ apiKey, baseURL: provider.url, maxRetries: 0 }).messages,
    betaClaude: new Anthropic({ apiKey, baseURL: provider.url, maxRetries: 0 }).beta.messages,
    gemini: new GoogleGenAI({ apiKey, httpOptions: { baseUrl: provider.url } }).models,
  });
  return { provider, ...clients(options.apiKey ?? "key"), stranger: clients("other") };
}

export const hello = [{ role: "user", content: "Weather?" }];
export const chatBody = {
  model: "gpt-5.5",
  messages: hello,
  tools: [{ type: "function", function: { name: "weather", parameters: schema } }],
};
export const responseBody = {
  model: "gpt-5.5",
  input: hello,
  tools: [{ type: "function", name: "weather", parameters: schema }],
};
export const claudeBody = {
  model: "claude-sonnet-4-6",
  max_tokens: 2000,
  messages: hello,
  tools: [{ name: "weather", input_schema: schema }],
};
export const geminiBody = {
  model: "gemini-3.5-flash",
  contents: [{ role: "user", parts: [{ text: "Weather?" }] }],
  config: { tools: [{ functionDeclarations: [{ name: "weather", parametersJsonSchema: schema }] }] },
};
export const outputFor = ({ output }) => ({
  type: "function_call_output",
  call_id: output.at(-1).call_id,
  output: "rain",
});

export const refusal = (message, status = 400) => ({ status, message: expect.stringContaining(message) });

/** Opens a Responses WebSocket. Each request gives its response, its error's code, or "closed". */
export async function connect(provider, key = "key") {
  const socket = new WebSocket(`${provider.url}/v1/responses`, { headers: { authorization: `Bearer ${key}` } });
  await once(socket, "open");
  return (body) =>
    new Promise((resolve) => {
      socket.removeAllListeners("message").on("message", (bytes) => {
        const event = JSON.parse(bytes);
        if (event.type === "error" || event.type === "response.completed") resolve(event.response ?? event.error.code);
      });
      socket.removeAllListeners("close").on("close", () => resolve("closed"));
      socket.send(JSON.stringify({ type: "response.create", ...responseBody, store: false, ...body }));
    });
}

export async function eventsOf(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}
