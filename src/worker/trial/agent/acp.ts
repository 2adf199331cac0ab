/** Benchgate as a client of the Agent Client Protocol: one session, one prompt a turn, every permission granted. */
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { z } from "zod";
import { messageOf } from "../../../util/errors.ts";
import { parseObject } from "../../gateway/json.ts";
import { createExcerpt } from "../../sandbox/process/output.ts";
import type { Ran, SandboxCommand, SandboxInstance } from "../../sandbox/sandbox.ts";

const messageSchema = z.looseObject({
  jsonrpc: z.literal("2.0"),
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string().optional(),
});

const notificationSchema = z.object({
  update: z.discriminatedUnion("sessionUpdate", [
    z.object({
      sessionUpdate: z.literal("agent_message_chunk"),
      content: z.object({ text: z.string() }),
      messageId: z.string().nullish(),
    }),
    z.object({ sessionUpdate: z.literal("tool_call"), title: z.string().default("") }),
  ]),
});

/** The agent gave up on a turn that it had not finished. A refusal is an answer, and is graded as one. */
const UNFINISHED: acp.StopReason[] = ["max_tokens", "max_turn_requests", "cancelled"];

interface ConversationState {
  /** Takes the agent's messages, what else it prints, and what went wrong. */
  log(text: string): void;
  /** The agent's latest message in this turn, as far as it has arrived. */
  message: string;
  messageId?: string | null;
  /** Whether the agent has called a tool since the last chunk of a message. */
  calledTool: boolean;
}

export async function converseByAcp(
  instance: SandboxInstance,
  command: SandboxCommand,
  prompts: string[],
): Promise<Ran> {
  const excerpt = createExcerpt();
  const conversation = { log: (text: string) => excerpt.add(Buffer.from(text)), message: "", calledTool: false };
  let outcome: ReturnType<typeof sendPrompts> | undefined;
  const stdin: SandboxCommand["stdin"] = (input, output) =>
    (outcome = sendPrompts(conversation, streamOf(conversation, input, output), command.cwd, prompts));
  const ran = await instance.run({ ...command, stdin });
  const { reply = "", failed = true } = (await outcome) ?? {};
  // Benchgate ends the process once the conversation is over, so the conversation stands in for its exit code.
  const exitCode = ran.ending === "exited" ? ran.exitCode || Number(failed) : undefined;
  return { ...ran, exitCode, output: ran.output + excerpt.text(), reply: Buffer.from(reply) };
}

/**
 * Offers no files and no terminal, so that all the agent does stays in its sandbox. The reply is its last message in
 * the last turn. It has `failed` if the conversation broke off, or a turn ended in an error or unfinished.
 */
async function sendPrompts(
  conversation: ConversationState,
  stream: acp.Stream,
  cwd: string,
  prompts: string[],
): Promise<{ reply: string; failed: boolean }> {
  const app = acp
    .client({ name: "benchgate" })
    .onRequest(acp.methods.client.session.requestPermission, ({ params }) => grant(params.options));
  let turnsLeft = prompts.length;
  let failed = false;
  try {
    await app.connectWith(stream, async (agent) => {
      await agent.request(acp.methods.agent.initialize, {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities: {},
      });
      const { sessionId } = await agent.request(acp.methods.agent.session.new, { cwd, mcpServers: [] });
      for (const text of prompts) {
        turnsLeft--;
        conversation.message = "";
        const { stopReason } = await agent.request(acp.methods.agent.session.prompt, {
          sessionId,
          prompt: [{ type: "text", text }],
        });
        const isUnfinished = UNFINISHED.includes(stopReason);
        failed ||= isUnfinished;
        conversation.log(isUnfinished ? `\n[The agent left the turn unfinished: ${stopReason}]\n` : "\n");
      }
    });
  } catch (error) {
    const data = error instanceof acp.RequestError && error.data ? ` ${JSON.stringify(error.data)}` : "";
    conversation.log(`\n[The Agent Client Protocol conversation broke off: ${messageOf(error)}${data}]\n`);
    failed = true;
  }
  return { reply: turnsLeft === 0 ? conversation.message : "", failed };
}

/** Chunks with the same id are one message. Where they have no ids, a tool call stands between two messages. */
function onNotification(conversation: ConversationState, params: unknown): void {
  const update = notificationSchema.safeParse(params).data?.update;
  if (update?.sessionUpdate === "tool_call") {
    conversation.calledTool = true;
    conversation.log(`\n> ${update.title}\n`);
  } else if (update?.content.text) {
    const { message, messageId, calledTool } = conversation;
    const isNew = update.messageId && messageId ? update.messageId !== messageId : calledTool;
    conversation.message = (isNew ? "" : message) + update.content.text;
    conversation.messageId = update.messageId;
    conversation.calledTool = false;
    conversation.log(update.content.text);
  }
}

function grant(options: acp.PermissionOption[]): acp.RequestPermissionResponse {
  const option =
    options.find(({ kind }) => kind === "allow_once") ?? options.find(({ kind }) => kind === "allow_always");
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

/**
 * The library logs each message that it did not expect, so it is given only requests and awaited answers.
 * The agent is never paused, so that a flood reaches the limit on output, which also bounds what is queued here.
 */
function streamOf(conversation: ConversationState, input: Writable, output: Readable): acp.Stream {
  const awaited = new Set<unknown>();
  let wanted = true;
  const readable = new ReadableStream<acp.AnyMessage>({
    start(queue) {
      createInterface({ input: output }).on("line", (line) => {
        const message = line.includes('"jsonrpc"') ? messageSchema.safeParse(parseObject(line)).data : undefined;
        if (!message) conversation.log(`${line}\n`);
        else if (message.id === undefined) onNotification(conversation, message.params);
        else if (wanted && (message.method || awaited.delete(message.id))) queue.enqueue(message as acp.AnyMessage);
      });
      output.on("close", () => wanted && queue.close());
    },
    cancel() {
      wanted = false;
    },
  });
  const writable = new WritableStream<acp.AnyMessage>({
    write(message) {
      if ("method" in message && "id" in message) awaited.add(message.id);
      input.write(`${JSON.stringify(message)}\n`);
    },
  });
  return { readable, writable };
}
