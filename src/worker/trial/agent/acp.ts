/** Benchgate as a client of the Agent Client Protocol: one session, one prompt a turn, every permission granted. */
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import {
  type AnyMessage,
  client,
  methods,
  type PermissionOption,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionResponse,
  type StopReason,
  type Stream,
} from "@agentclientprotocol/sdk";
import { z } from "zod";
import { messageOf } from "../../../util/errors.ts";
import { createMessages } from "./acp-messages.ts";

const messageSchema = z.looseObject({
  jsonrpc: z.literal("2.0"),
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string().optional(),
});

/** The agent gave up on a turn that it had not finished. A refusal is an answer, and is graded as one. */
const UNFINISHED: StopReason[] = ["max_tokens", "max_turn_requests", "cancelled"];

interface Conversation {
  cwd: string;
  prompts: string[];
  /** Takes the agent's messages, what else it prints, and what went wrong. */
  say(text: string): void;
}

export interface Talk {
  /** The agent's last message in the last turn. */
  reply: string;
  /** Whether the conversation broke off, or a turn ended in an error or unfinished. */
  failed: boolean;
}

/** Offers no files and no terminal, so that all the agent does stays in its sandbox. */
export async function converse({ cwd, prompts, say }: Conversation, input: Writable, output: Readable): Promise<Talk> {
  const app = client({ name: "benchgate" }).onRequest(methods.client.session.requestPermission, ({ params }) =>
    grant(params.options),
  );
  const messages = createMessages(say);
  let turnsLeft = prompts.length;
  let failed = false;
  try {
    await app.connectWith(streamOf(input, output, say, messages.hear), async (agent) => {
      await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
      const { sessionId } = await agent.request(methods.agent.session.new, { cwd, mcpServers: [] });
      for (const text of prompts) {
        turnsLeft--;
        messages.startTurn();
        const { stopReason } = await agent.request(methods.agent.session.prompt, {
          sessionId,
          prompt: [{ type: "text", text }],
        });
        const isUnfinished = UNFINISHED.includes(stopReason);
        failed ||= isUnfinished;
        say(isUnfinished ? `\n[The agent left the turn unfinished: ${stopReason}]\n` : "\n");
      }
    });
  } catch (error) {
    const data = error instanceof RequestError && error.data ? ` ${JSON.stringify(error.data)}` : "";
    say(`\n[The Agent Client Protocol conversation broke off: ${messageOf(error)}${data}]\n`);
    failed = true;
  }
  return { reply: turnsLeft === 0 ? messages.last() : "", failed };
}

function grant(options: PermissionOption[]): RequestPermissionResponse {
  const option =
    options.find(({ kind }) => kind === "allow_once") ?? options.find(({ kind }) => kind === "allow_always");
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

/**
 * The library logs each message that it did not expect, so it is given only requests and awaited answers.
 * The agent is never paused, so that a flood reaches the limit on output, which also bounds what is queued here.
 */
function streamOf(
  input: Writable,
  output: Readable,
  say: Conversation["say"],
  hear: (params: unknown) => void,
): Stream {
  const awaited = new Set<unknown>();
  let wanted = true;
  const readable = new ReadableStream<AnyMessage>({
    start(queue) {
      createInterface({ input: output }).on("line", (line) => {
        const message = messageIn(line);
        if (!message) say(`${line}\n`);
        else if (message.id === undefined) hear(message.params);
        else if (wanted && (message.method || awaited.delete(message.id))) queue.enqueue(message as AnyMessage);
      });
      output.on("close", () => wanted && queue.close());
    },
    cancel() {
      wanted = false;
    },
  });
  const writable = new WritableStream<AnyMessage>({
    write(message) {
      if ("method" in message && "id" in message) awaited.add(message.id);
      input.write(`${JSON.stringify(message)}\n`);
    },
  });
  return { readable, writable };
}

function messageIn(line: string): z.infer<typeof messageSchema> | undefined {
  try {
    return line.includes('"jsonrpc"') ? messageSchema.parse(JSON.parse(line)) : undefined;
  } catch {
    return undefined;
  }
}
