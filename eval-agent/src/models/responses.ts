import OpenAI from "openai";
import type { Response, ResponseInputItem, ResponseStreamEvent } from "openai/resources/responses/responses";
import type { Message } from "../conversation.ts";
import {
  BrokenReply,
  catchBrokenStream,
  type ModelChoice,
  type ModelConnection,
  type ModelReply,
  type ModelRequest,
} from "./model.ts";
import { cacheFields } from "./openai-cache.ts";
import { type ResponsesRequest, responsesSocket } from "./responses-socket.ts";

/** OpenAI's Responses. Nothing is stored at the provider, so the encrypted reasoning is sent back each time. */
export function connect(choice: ModelChoice): ModelConnection {
  const client = new OpenAI();
  const socket = choice.websocket ? responsesSocket(client) : undefined;
  return {
    async respond(request, { signal, onText }) {
      const body = bodyOf(choice, request);
      const read = (events: AsyncIterable<ResponseStreamEvent>): Promise<Response> => finalResponse(events, onText);
      const overHttp = async (): Promise<Response> =>
        read(catchBrokenStream(await client.responses.create({ ...body, stream: true }, { signal })));
      return replyOf((await socket?.send(body, read, signal)) ?? (await overHttp()));
    },
    close: () => socket?.close(),
  };
}

function bodyOf(choice: ModelChoice, { system, tools, messages }: ModelRequest): ResponsesRequest {
  const cache = cacheFields(choice, system);
  const breakpoint = cache.prompt_cache_options && { prompt_cache_breakpoint: { mode: "explicit" as const } };
  return {
    model: choice.name,
    // As an item the system prompt is sent once for each socket. As `instructions` it would be sent with every request.
    input: [
      { role: "developer", content: [{ type: "input_text", text: system, ...breakpoint }] },
      ...messages.flatMap(toItems),
    ],
    tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })),
    store: false,
    ...(choice.effort && { reasoning: { effort: choice.effort }, include: ["reasoning.encrypted_content"] }),
    ...cache,
  };
}

function toItems(message: Message): ResponseInputItem[] {
  if (message.role === "user") return [{ role: "user", content: message.text }];
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.call.id, output: message.text }];
  if (message.native) return message.native as ResponseInputItem[];
  return [
    ...(message.text ? [{ role: "assistant" as const, content: message.text }] : []),
    ...message.calls.map(({ id, ...call }) => ({ type: "function_call" as const, call_id: id, ...call })),
  ];
}

async function finalResponse(
  events: AsyncIterable<ResponseStreamEvent>,
  onText: (text: string) => void,
): Promise<Response> {
  let response: Response | undefined;
  for await (const event of events) {
    if (event.type === "response.output_text.delta") onText(event.delta);
    if (event.type === "response.failed") throw new BrokenReply(event.response.error?.message);
    if (event.type === "response.completed" || event.type === "response.incomplete") response = event.response;
  }
  if (!response) throw new BrokenReply();
  return response;
}

function replyOf({ output, usage, incomplete_details }: Response): ModelReply {
  const parts = output.flatMap((item) => (item.type === "message" ? item.content : []));
  const text = parts.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join("");
  const calls = output.flatMap((item) =>
    item.type === "function_call" ? { id: item.call_id, name: item.name, arguments: item.arguments } : [],
  );
  const refused = incomplete_details?.reason === "content_filter" || parts.some(({ type }) => type === "refusal");
  return {
    message: { role: "assistant", text, calls, native: incomplete_details ? undefined : output },
    usage: {
      input: usage?.input_tokens ?? 0,
      cached: usage?.input_tokens_details?.cached_tokens ?? 0,
      output: usage?.output_tokens ?? 0,
    },
    stop: refused ? "refused" : incomplete_details ? "output-limit" : "complete",
  };
}
