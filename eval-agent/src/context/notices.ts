/** Tells the model about changes in notices on the newest message, so that the cached start of the prompt holds. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Conversation } from "../conversation.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { listing } from "./snapshot.ts";

/** For each round: the files that the model has seen and that something else has changed since. */
export function changeNotices(workspace: Workspace): string[] {
  return notice("Changed or deleted since you saw them, so read again before relying on", workspace.takeChanged());
}

/** For each turn: the files that were added or removed, and those that the user has open. */
export function turnNotices(conversation: Conversation, root: string, openFiles: string[]): string[] {
  const before = new Set(conversation.listed);
  const now = conversation.messages.length === 0 ? conversation.listed : listing(root).paths;
  const added = now.filter((path) => !before.has(path) && !Object.hasOwn(conversation.seen, path));
  const gone = [...before].filter((path) => !now.includes(path) && !existsSync(join(root, path)));
  const opened = String(openFiles) === String(conversation.openFiles) ? [] : openFiles;
  Object.assign(conversation, { listed: now, openFiles });
  return [
    ...notice("Also in the workspace now", added),
    ...notice("No longer in the workspace", gone),
    ...notice("Open in the user's editor", opened),
  ];
}

function notice(lead: string, paths: string[]): string[] {
  return paths.length > 0 ? [`${lead}: ${paths.join(", ")}`] : [];
}
