/** Benchgate as a client of the Agent Client Protocol: one session, one prompt a turn, every permission granted. */
import type { Readable, Writable } from "node:stream";
import {
  client,
  methods,
  ndJsonStream,
  type PermissionOption,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionResponse,
} from "@agentclientprotocol/sdk";
import { messageOf } from "../../domain/problem.ts";

export interface Conversation {
  cwd: string;
  prompts: string[];
  /** Takes the agent's messages, and what went wrong. */
  say(text: string): void;
}

/** Offers no files and no terminal, so that all the agent does stays in its sandbox. */
export async function converse({ cwd, prompts, say }: Conversation, input: Writable, output: Readable): Promise<void> {
  const app = client({ name: "benchgate" })
    .onRequest(methods.client.session.requestPermission, ({ params }) => grant(params.options))
    .onNotification(methods.client.session.update, ({ params: { update } }) => {
      if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") say(update.content.text);
    });
  try {
    await app.connectWith(ndJsonStream(writableOf(input), readableOf(output)), async (agent) => {
      await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
      const { sessionId } = await agent.request(methods.agent.session.new, { cwd, mcpServers: [] });
      for (const text of prompts) {
        await agent.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] });
        say("\n");
      }
    });
  } catch (error) {
    const data = error instanceof RequestError && error.data ? ` ${JSON.stringify(error.data)}` : "";
    say(`\n[The Agent Client Protocol conversation broke off: ${messageOf(error)}${data}]\n`);
  }
}

function grant(options: PermissionOption[]): RequestPermissionResponse {
  const option =
    options.find(({ kind }) => kind === "allow_once") ?? options.find(({ kind }) => kind === "allow_always");
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

/** Never pauses the agent, so that a flood reaches the limit on output, which also bounds what is queued here. */
function readableOf(output: Readable): ReadableStream<Uint8Array> {
  let wanted = true;
  return new ReadableStream({
    start(queue) {
      output.on("data", (chunk) => wanted && queue.enqueue(chunk)).on("close", () => wanted && queue.close());
    },
    cancel() {
      wanted = false;
    },
  });
}

/** Waits for the agent to take each message, so that one which never listens cannot make replies pile up. */
function writableOf(input: Writable): WritableStream<Uint8Array> {
  return new WritableStream({
    write: (chunk) => new Promise((sent, failed) => input.write(chunk, (error) => (error ? failed(error) : sent()))),
  });
}
