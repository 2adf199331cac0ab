/** Puts an agent's messages together from the notifications of the Agent Client Protocol. */
import { z } from "zod";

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

export interface Messages {
  /** Takes the parameters of any notification. */
  hear(params: unknown): void;
  startTurn(): void;
  /** The last message of this turn so far. */
  last(): string;
}

/** Chunks with the same id are one message. Where they have no ids, a tool call stands between two messages. */
export function createMessages(say: (text: string) => void): Messages {
  let text = "";
  let id: string | null | undefined;
  let calledTool = false;
  return {
    hear(params) {
      const update = notificationSchema.safeParse(params).data?.update;
      if (update?.sessionUpdate === "tool_call") {
        calledTool = true;
        say(`\n> ${update.title}\n`);
      } else if (update?.content.text) {
        const isNew = update.messageId && id ? update.messageId !== id : calledTool;
        text = (isNew ? "" : text) + update.content.text;
        id = update.messageId;
        calledTool = false;
        say(update.content.text);
      }
    },
    startTurn() {
      text = "";
    },
    last: () => text,
  };
}
