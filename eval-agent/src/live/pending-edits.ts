/** Edits whose survival is still to be measured. They hold code, so they stay in the state folder and are then deleted. */
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { Assignment } from "../settings.ts";
import { writeState } from "../state.ts";

export const CHECKPOINTS = ["10m", "commit"] as const;
export type SurvivalCheckpoint = (typeof CHECKPOINTS)[number];

export interface EventSink {
  root: string;
  stateDir: string;
  /** The events file. */
  events: string;
  assignment: Assignment;
}

export interface PendingEdits extends EventSink {
  /** The id of the turn's event. */
  id: string;
  /** The commit that the turn started from; empty before the first, and absent outside a repository. */
  head?: string;
  editedAt: number;
  endedAt: number;
  edits: { file: string; before: string; after: string }[];
}

export function pendingFolder(stateDir: string, checkpoint: SurvivalCheckpoint): string {
  return join(stateDir, "survival", checkpoint);
}

export function savePending(pending: PendingEdits): void {
  for (const checkpoint of CHECKPOINTS) {
    if (checkpoint === "commit" && pending.head === undefined) continue;
    writeState(join(pendingFolder(pending.stateDir, checkpoint), `${pending.id}.json`), JSON.stringify(pending));
  }
}

export function headOf(root: string): string | undefined {
  if (git(root, "rev-parse", "--git-dir") === undefined) return undefined;
  return git(root, "rev-parse", "--verify", "HEAD")?.trim() ?? "";
}

/** What git prints, or nothing if it fails. */
export function git(cwd: string, ...words: string[]): string | undefined {
  const { status, stdout } = spawnSync("git", words, { cwd, encoding: "utf8", maxBuffer: 64_000_000 });
  return status === 0 ? stdout : undefined;
}
