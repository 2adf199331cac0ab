/** Turns a file and what it should become into the edits that a model would write. */
import { structuredPatch } from "diff";
import type { FileEntry } from "../../../src/util/files.ts";

/** Tried in turn, until every edit has enough context to match only one place. */
const CONTEXT_LINES = [1, 2, 4, 8];

interface Replacement {
  /** Each starts with a space, `-` or `+`. */
  lines: string[];
  before: string;
  after: string;
}

export interface FileEdit {
  file: FileEntry;
  isNew: boolean;
  /** In order, each matching one place. Absent where the file can only be written whole. */
  hunks?: Replacement[];
}

export function changeOf(original: FileEntry | undefined, file: FileEntry): FileEdit {
  const hunks = original && isPlainText(original) && isPlainText(file) ? hunksOf(original, file) : undefined;
  return { file, isNew: !original, hunks };
}

/** Text that every edit tool, and a here-document, carries unchanged. */
export function isPlainText({ kind, content }: FileEntry): boolean {
  const text = content.toString();
  return kind !== "symlink" && text.endsWith("\n") && !/[\r\0\uFFFD\uFEFF]/.test(text);
}

function hunksOf(original: FileEntry, file: FileEntry): Replacement[] | undefined {
  const [from, to] = [original.content.toString(), file.content.toString()];
  for (const context of CONTEXT_LINES) {
    const hunks = structuredPatch("", "", from, to, "", "", { context }).hunks.map(({ lines }) => ({
      lines,
      before: textWithout(lines, "+"),
      after: textWithout(lines, "-"),
    }));
    if (hunks.reduce(applied, from) === to) return hunks;
  }
  return undefined;
}

function textWithout(lines: string[], without: string): string {
  return lines.flatMap((line) => (line.startsWith(without) ? [] : [line.slice(1)])).join("\n");
}

function applied(text: string | undefined, { before, after }: Replacement): string | undefined {
  if (!text || !before.trim()) return undefined;
  const at = text.indexOf(before);
  return at < 0 || text.includes(before, at + 1)
    ? undefined
    : text.slice(0, at) + after + text.slice(at + before.length);
}
