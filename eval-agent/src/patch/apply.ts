/**
 * A hunk is applied only where its place is certain. Lines that it does not remove keep their bytes, whatever the
 * patch said of them, and a hunk that fits two places, or whose indentation cannot be worked out, is refused.
 */
import { bomOf } from "../workspace/text.ts";
import type { Hunk, PatchLine } from "./parse.ts";

interface HunkMatch {
  start: number;
  /** Indentation that every line of the hunk lacks. */
  indent: string;
  /** 0 for an exact match, 1 if trailing spaces or punctuation differ, and 2 if indentation does. */
  looseness: number;
}

export function applyHunks(path: string, text: string, hunks: Hunk[]): string {
  const bom = bomOf(text);
  const ending = /\r?\n/.exec(text)?.[0] ?? "\n";
  const unended = text !== bom && !text.endsWith("\n");
  const whole = (text.slice(bom.length) + (unended ? ending : "")).match(/[^\n]*\n/g) ?? [];
  const file = whole.map((line) => line.replace(/\r?\n$/, ""));
  const removed = new Set<number>();
  const added = new Map<number, string>();
  let cursor = 0;

  for (const [index, hunk] of hunks.entries()) {
    const refuse = (why: string): never => {
      const start = hunk.lines.slice(0, 4).map(({ raw }) => raw);
      throw new Error(`Hunk ${index + 1} of ${path} ${why}. Nothing was changed. It starts:\n${start.join("\n")}`);
    };
    const { start, indent } = locate(file, hunk, cursor, refuse);
    const taken = new Set(added.keys());
    let at = start;
    cursor = start;
    for (const { kind, text } of hunk.lines) {
      if (kind === "add" ? taken.has(at) : kind === "remove" && removed.has(at)) refuse("overlaps an earlier one");
      if (kind === "add") added.set(at, (added.get(at) ?? "") + (text && indent + text) + ending);
      else if (kind === "remove") removed.add(at++);
      else at++;
      if (kind !== "keep") cursor = at;
    }
  }
  const result = [...whole, ""].map((line, at) => (added.get(at) ?? "") + (removed.has(at) ? "" : line)).join("");
  return bom + ((hunks.at(-1)?.unended ?? unended) ? result.replace(/\r?\n$/, "") : result);
}

function locate(file: string[], hunk: Hunk, cursor: number, refuse: (why: string) => never): HunkMatch {
  const old = hunk.lines.filter(({ kind }) => kind !== "add");
  if (old.length === 0) {
    if (file.length > 0 && !hunk.atEnd) refuse("has no context. Add the lines before and after it");
    return { start: file.length, indent: "", looseness: 0 };
  }
  const starts = hunk.atEnd ? [file.length - old.length] : file.keys();
  const places = [...starts].flatMap((start) => matchAt(file, start, hunk, old) ?? []);
  if (places.length === 0) refuse("does not match the file. Read it again and copy its lines exactly");

  // Hunks come in order, though one may share its context with the hunk before.
  const lead = hunk.lines.findIndex(({ kind }) => kind !== "keep");
  const later = places.filter(({ start }) => start + Math.max(lead, 0) >= cursor);
  const candidates = underAnchors(file, hunk.anchors, later.length > 0 ? later : places, old.length);
  if (candidates.length === 0) refuse('is not under the line that its "@@" names');
  const best = candidates.reduce((least, { looseness }) => Math.min(least, looseness), Number.POSITIVE_INFINITY);
  const [place, ...others] = candidates.filter(({ looseness }) => looseness === best) as [HunkMatch, ...HunkMatch[]];
  if (others.length > 0) refuse(`fits ${others.length + 1} places. Add context, or name the function after "@@"`);
  if (mayBeContext(file, hunk, place.start, old.length))
    refuse('has a "+" line that may be context. Start context with a space');
  return place;
}

/** Keeps the matches inside the block that each `@@` line names. With none there, a single match below it is kept. */
function underAnchors(file: string[], anchors: string[], places: HunkMatch[], length: number): HunkMatch[] {
  return anchors.filter(Boolean).reduce((candidates, anchor) => {
    const exact = [...file.keys()].filter((at) => file[at]?.trim() === anchor);
    const headings = exact.length > 0 ? exact : [...file.keys()].filter((at) => file[at]?.includes(anchor));
    if (headings.length === 0) return candidates;
    const blocks = headings.map((at) => [at, blockEnd(file, at)] as const);
    const inside = candidates.filter(({ start }) => blocks.some(([from, to]) => start + length > from && start < to));
    if (inside.length > 0) return inside;
    return candidates.length === 1 ? candidates.filter(({ start }) => start > (headings[0] as number)) : [];
  }, places);
}

function blockEnd(file: string[], heading: number): number {
  const depth = indentOf(file[heading] as string).length;
  let at = heading + 1;
  while (at < file.length && !(/^\s*[\w@]/.test(file[at] as string) && indentOf(file[at] as string).length <= depth))
    at++;
  return at;
}

function matchAt(file: string[], start: number, hunk: Hunk, old: PatchLine[]): HunkMatch | undefined {
  const fits = (same: (line: PatchLine, found: string) => boolean): boolean =>
    start >= 0 && start + old.length <= file.length && old.every((line, at) => same(line, file[start + at] as string));
  if (!fits(({ text }, found) => normalised(text).trim() === normalised(found).trim())) return undefined;

  const written = (line: PatchLine): string[] => (line.kind === "keep" ? [line.text, line.raw] : [line.text]);
  const alike = (line: PatchLine, found: string, indent = ""): boolean =>
    written(line).some((text) => normalised(indent + text) === normalised(found));
  if (fits((line, found) => written(line).includes(found))) return { start, indent: "", looseness: 0 };
  if (fits(alike)) return { start, indent: "", looseness: 1 };

  // Past here the patch has indentation wrong, and only a line that it replaces shows how to indent what it adds.
  const removal = old.findIndex(({ kind, text }) => kind === "remove" && text.trim());
  if (removal < 0) return undefined;
  if (fits((line, found) => line.kind === "keep" || alike(line, found))) return { start, indent: "", looseness: 2 };
  const given = indentOf((old[removal] as PatchLine).text);
  const actual = indentOf(file[start + removal] as string);
  const indent = actual.slice(0, Math.max(0, actual.length - given.length));
  const addition = hunk.lines.find(({ kind, text }) => kind === "add" && text.trim());
  const shifted = (!addition || indentOf(addition.text) === given) && fits((line, found) => alike(line, found, indent));
  return shifted ? { start, indent, looseness: 2 } : undefined;
}

/** Where context has lost its leading space, a "+" line at the hunk's edge could be the file's own next line. */
function mayBeContext(file: string[], { lines }: Hunk, start: number, length: number): boolean {
  const isOld = ({ kind }: PatchLine): boolean => kind !== "add";
  const leading = lines.slice(0, lines.findIndex(isOld));
  const trailing = lines.slice(lines.findLastIndex(isOld) + 1);
  return leading.some(({ raw }) => raw === file[start - 1]) || trailing.some(({ raw }) => raw === file[start + length]);
}

function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}

/** Models drop spaces at a line's end, and type plain punctuation for typographic. */
function normalised(line: string): string {
  return line.trimEnd().replace(/[‘’]/g, "'").replace(/[“”]/g, '"').replace(/[‐-―]/g, "-").replaceAll("\u00A0", " ");
}
