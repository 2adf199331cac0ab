/** How many of the characters that the agent wrote are still there, ten minutes on and at the next commit. */
import { appendFileSync, rmSync, unlinkSync } from "node:fs";
import { relative } from "node:path";
import { type Change, diffLines, diffWordsWithSpace } from "diff";
import { filesIn, orNothing, readIfPresent } from "../workspace/files.ts";
import { isInside } from "../workspace/workspace.ts";
import { CHECKPOINTS, git, type PendingEdits, pendingFolder, type SurvivalCheckpoint } from "./pending-edits.ts";

export const TEN_MINUTES_MS = 600_000;
/** A measurement later than this, say after the machine slept, is no longer about ten minutes and is dropped. */
const LATE_MS = 300_000;
/** An edit that is still not committed after 30 days is dropped, so that pending files do not pile up. */
const GIVE_UP_MS = 30 * 24 * 3_600_000;
/** A word diff gets slow when two texts differ a lot, so past this many edits lines are compared instead. */
const MAX_WORD_EDITS = 3000;

interface Survival {
  written: number;
  survived: number;
}

/** A file's text at a checkpoint, or nothing for a file that is not measured there. */
type TextAtCheckpoint = (file: string) => string | undefined;

/** Writes the event of every measurement that is due, once, and returns how many there were. */
export function writeDueEvents(stateDir: string, now: number): number {
  let written = 0;
  for (const checkpoint of CHECKPOINTS) {
    for (const file of filesIn(pendingFolder(stateDir, checkpoint), /\.json$/)) {
      const pending = orNothing((): PendingEdits => JSON.parse(readIfPresent(file) ?? ""));
      const later = pending ? TEXT_AT[checkpoint](pending, now) : "never";
      if (later === "never") rmSync(file, { force: true });
      // Of two processes that find the same measurement due, only one can delete its file.
      if (!pending || typeof later === "string" || !orNothing(() => unlinkSync(file) ?? true)) continue;
      const time = new Date(now).toISOString();
      const event = { type: "survival", id: pending.id, time, ...pending.assignment, after: checkpoint };
      appendFileSync(pending.events, `${JSON.stringify({ ...event, ...measure(pending, later) })}\n`);
      written += 1;
    }
  }
  return written;
}

const TEXT_AT: Record<
  SurvivalCheckpoint,
  (pending: PendingEdits, now: number) => TextAtCheckpoint | "not yet" | "never"
> = {
  "10m"({ endedAt }, now) {
    const lateMs = now - endedAt - TEN_MINUTES_MS;
    if (lateMs < 0) return "not yet";
    return lateMs > LATE_MS ? "never" : (file) => readIfPresent(file) ?? "";
  },
  commit(pending, now) {
    const { root, endedAt } = pending;
    const commit = nextCommit(pending);
    if (!commit) return now - endedAt > GIVE_UP_MS ? "never" : "not yet";
    return (file) => {
      const committable = isInside(root, file) && git(root, "check-ignore", "--", file) === undefined;
      return committable ? (git(root, "show", `${commit}:./${relative(root, file)}`) ?? "") : undefined;
    };
  },
};

/** The reflog tells the user's own commits, amended ones too, from those that a pull or a checkout brought. */
function nextCommit({ root, head, editedAt }: PendingEdits): string | undefined {
  const log = git(root, "reflog", "--date=unix", "--format=%H %gd %gs") ?? "";
  const commits = [...log.matchAll(/^(\w+) \S+@\{(\d+)\} commit/gm)];
  return commits.findLast(
    ([, commit, seconds]) => commit !== head && Number(seconds) >= Math.floor(editedAt / 1000),
  )?.[1];
}

function measure({ edits }: PendingEdits, later: TextAtCheckpoint): Survival {
  const total = { written: 0, survived: 0 };
  for (const { file, before, after } of edits) {
    const text = later(file);
    if (text === undefined) continue;
    const { written, survived } = survivalOf(before, after, text);
    total.written += written;
    total.survived += survived;
  }
  return total;
}

/** The agent wrote what `after` has and `before` lacks, word by word. It survives where `later` still has it. */
export function survivalOf(before: string, after: string, later: string): Survival {
  const wasThere = sharedCharacters(withoutBomOrCr(after), withoutBomOrCr(before));
  const isThere = sharedCharacters(withoutBomOrCr(after), withoutBomOrCr(later));
  const written = isThere.filter((_, at) => !wasThere[at]);
  return { written: written.length, survived: written.filter(Boolean).length };
}

/** For each character of `text`, whether `other` has it too. */
function sharedCharacters(text: string, other: string): boolean[] {
  const changes: Change[] =
    diffWordsWithSpace(text, other, { maxEditLength: MAX_WORD_EDITS }) ?? diffLines(text, other);
  return changes.flatMap(({ added, removed, value }) => (added ? [] : Array.from(value, () => !removed)));
}

/** Git and editors convert line endings and byte-order marks, which undoes nothing that the agent wrote. */
function withoutBomOrCr(text: string): string {
  return text.replace(/^\uFEFF|\r(?=\n)/g, "");
}
