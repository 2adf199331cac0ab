/** Messages that a worker keeps on its disk until the server has taken them, one for each claim's token. */
import { mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import PQueue from "p-queue";
import { z } from "zod";
import { writeAtomically } from "../util/atomic-write.ts";
import { digestOfValue } from "../util/digest.ts";

export interface Outbox<Message> {
  /** What an earlier process left, by token. A damaged message is set aside, as if its worker had died before it. */
  found: [string, Message][];
  /** It never rejects: with a full disk the message can still be sent from memory. */
  save(token: string, message: Message): Promise<void>;
  remove(token: string): Promise<void>;
}

/** Version 0.1.0 wrote results with no digest. They have been paid for, so they are sent if they have this shape. */
const undigested = z.strictObject({
  claim: z.object({ job: z.string(), token: z.string() }),
  result: z.object({ kind: z.string() }),
});

export function openOutbox<Message extends object>(dir: string): Outbox<Message> {
  const fileOf = (token: string): string => join(dir, `${token}.json`);

  function read(token: string): [string, Message][] {
    try {
      const saved = JSON.parse(readFileSync(fileOf(token), "utf8"));
      if (undigested.safeParse(saved).success) return [[token, saved]];
      if (digestOfValue(saved.message) === saved.digest) return [[token, saved.message]];
    } catch {
      // What cannot be read is damaged too.
    }
    renameSync(fileOf(token), `${fileOf(token)}.damaged`);
    return [];
  }

  function write(token: string, message: Message): Promise<void> {
    return writeAtomically(dir, JSON.stringify({ digest: digestOfValue(message), message }), () => fileOf(token));
  }

  mkdirSync(dir, { recursive: true });
  const names = readdirSync(dir).filter((name) => name.endsWith(".json"));
  const inOrder = new PQueue({ concurrency: 1 });
  return {
    found: names.flatMap((name) => read(basename(name, ".json"))),
    save: (token, message) => inOrder.add(() => write(token, message)).catch(() => {}),
    remove: (token) => inOrder.add(() => rm(fileOf(token), { recursive: true, force: true })),
  };
}
