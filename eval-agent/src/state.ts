/** What the agent keeps between runs. The files that it creates can be read only by their owner. */
import { appendFileSync, mkdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Conversation, closeOpenCalls } from "./conversation.ts";
import { digestOf } from "./digest.ts";
import { messageOf, UsageError } from "./errors.ts";
import { filesIn, readIfPresent } from "./workspace/files.ts";

export function workspaceState(stateDir: string, root: string): { memoryFile: string; conversations: string } {
  const folder = join(stateDir, "workspaces", digestOf(root));
  return { memoryFile: join(folder, "memory.md"), conversations: join(folder, "conversations") };
}

/** Writes a temporary file and renames it, so that a reader sees the old content or the new, never half of it. */
export function writeState(file: string, content: string | Uint8Array): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.${process.pid}.tmp`, content, { mode: 0o600 });
  renameSync(`${file}.${process.pid}.tmp`, file);
}

/** Opens a file for appending JSON Lines. A bad path is found here, before anything is spent. */
export function openJsonLines(file: string): (value: object) => void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, "", { mode: 0o600 });
  } catch (error) {
    throw new UsageError(`${file} cannot be written: ${messageOf(error)}`);
  }
  return (value) => appendFileSync(file, `${JSON.stringify(value)}\n`);
}

export function conversationFile(folder: string, id: string): string {
  return join(folder, `${basename(id)}.json`);
}

export function loadConversation(folder: string, id: string): Conversation {
  const newestFirst = (a: string, b: string): number => statSync(b).mtimeMs - statSync(a).mtimeMs;
  const file = id === "last" ? filesIn(folder, /\.json$/).sort(newestFirst)[0] : conversationFile(folder, id);
  const text = file && readIfPresent(file);
  if (!text) throw new UsageError(`There is no conversation "${id}" to resume in this workspace.`);
  try {
    const conversation: Conversation = JSON.parse(text);
    closeOpenCalls(conversation.messages, "The agent was stopped before this call finished.");
    return conversation;
  } catch (error) {
    throw new UsageError(`${file} is not a conversation: ${messageOf(error)}`);
  }
}
