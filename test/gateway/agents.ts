/** The same small agent on each official SDK: it calls `look` until the model has an answer, and gives that. */
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { ResponsesWS } from "openai/resources/responses/ws";

const SYSTEM = "You look things up.";
const PROMPT = "What is in the box?";
const name = "look";
const description = "Looks at a thing.";
const schema = { type: "object", properties: { at: { type: "string" } }, required: ["at"] };

const openai = (env) => new OpenAI({ baseURL: env.OPENAI_BASE_URL, apiKey: env.OPENAI_API_KEY });

async function chat(env, { stream, look, system = SYSTEM }) {
  const messages = [
    { role: "system", content: system },
    { role: "user", content: PROMPT },
  ];
  const tools = [{ type: "function", function: { name, description, parameters: schema } }];
  for (;;) {
    const body = { model: env.BENCHGATE_MODEL, messages, tools };
    const { completions } = openai(env).chat;
    const reply = await (stream ? completions.stream(body).finalChatCompletion() : completions.create(body));
    const { content, tool_calls } = reply.choices[0].message;
    if (!tool_calls?.length) return content;
    const calls = tool_calls.map(({ id, type, function: f }) => ({
      id,
      type,
      function: { name, arguments: f.arguments },
    }));
    messages.push({ role: "assistant", tool_calls: calls });
    for (const call of calls)
      messages.push({ role: "tool", tool_call_id: call.id, content: look(JSON.parse(call.function.arguments)) });
  }
}

/** `create` makes one response, and `extra` are its parameters. With `chained`, only new items are sent. */
async function converse(env, { look, system = SYSTEM, chained, extra }, create) {
  const tools = [{ type: "function", name, description, parameters: schema, strict: false }];
  let turn = { input: [{ role: "user", content: PROMPT }] };
  for (;;) {
    const reply = await create({ model: env.BENCHGATE_MODEL, instructions: system, tools, ...extra, ...turn });
    const calls = reply.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) return reply.output.at(-1).content[0].text;
    const results = calls.map(({ call_id, arguments: text }) => ({
      type: "function_call_output",
      call_id,
      output: look(JSON.parse(text)),
    }));
    const output = reply.output.map(({ parsed_arguments: _, ...item }) => item);
    turn = chained
      ? { previous_response_id: reply.id, input: results }
      : { input: [...turn.input, ...output, ...results] };
  }
}

function responses(env, options) {
  const client = openai(env).responses;
  return converse(env, options, (body) => (options.stream ? client.stream(body).finalResponse() : client.create(body)));
}

async function webSocket(env, options) {
  const socket = new ResponsesWS(openai(env));
  const create = (body) =>
    new Promise((resolve, reject) => {
      socket.once("response.completed", ({ response }) => resolve(response)).once("error", reject);
      socket.send({ type: "response.create", ...body });
    });
  return converse(env, { ...options, chained: true }, create).finally(() => socket.close());
}

async function messages(env, { stream, look, system = SYSTEM, extra }) {
  const client = new Anthropic({ baseURL: env.ANTHROPIC_BASE_URL, apiKey: env.ANTHROPIC_API_KEY }).messages;
  const history = [{ role: "user", content: PROMPT }];
  const tools = [{ name, description, input_schema: schema }];
  for (;;) {
    const body = { model: env.BENCHGATE_MODEL, max_tokens: 4000, system, messages: history, tools, ...extra };
    const { content } = await (stream ? client.stream(body).finalMessage() : client.create(body));
    const calls = content.filter((block) => block.type === "tool_use");
    if (calls.length === 0) return content.at(-1).text;
    const results = calls.map(({ id, input }) => ({ type: "tool_result", tool_use_id: id, content: look(input) }));
    history.push({ role: "assistant", content }, { role: "user", content: results });
  }
}

async function gemini(env, { stream, look, system = SYSTEM }) {
  const httpOptions = { baseUrl: env.GOOGLE_GEMINI_BASE_URL };
  const { models } = new GoogleGenAI({ apiKey: env.GEMINI_API_KEY, apiVersion: "v1beta", httpOptions });
  const contents = [{ role: "user", parts: [{ text: PROMPT }] }];
  const functionDeclarations = [{ name, description, parametersJsonSchema: schema }];
  for (;;) {
    const config = { systemInstruction: system, tools: [{ functionDeclarations }] };
    const body = { model: env.BENCHGATE_MODEL, contents, config };
    const parts = [];
    for await (const chunk of stream ? await models.generateContentStream(body) : [await models.generateContent(body)])
      parts.push(...(chunk.candidates[0].content?.parts ?? []));
    const calls = parts.filter((part) => part.functionCall);
    if (calls.length === 0) return parts.map((part) => (part.thought ? "" : part.text)).join("");
    const results = calls.map(({ functionCall: { id, args } }) => ({
      functionResponse: { id, name, response: { output: look(args) } },
    }));
    contents.push({ role: "model", parts: calls }, { role: "user", parts: results });
  }
}

export const AGENTS = [
  { name: "Chat Completions", model: "openai/gpt-5.5", run: chat },
  { name: "Responses", model: "openai/gpt-5.5", run: responses },
  {
    name: "Responses with previous_response_id",
    model: "openai/gpt-5.5",
    run: (env, options) => responses(env, { ...options, chained: true }),
  },
  { name: "Responses over a WebSocket", model: "openai/gpt-5.5", run: webSocket },
  { name: "Messages", model: "anthropic/claude-sonnet-4-6", run: messages },
  { name: "Gemini", model: "gemini/gemini-2.5-pro", run: gemini },
];
