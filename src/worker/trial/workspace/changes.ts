/** What an agent did to its workspace, and when it first did anything. */
import { readlinkSync, type Stats } from "node:fs";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { type FolderListing, listTree, readInside } from "./tree.ts";

/** A diff is stored with each trial and read by people, so these three keep it to a size that suits both. */
export const MAX_FILES = 200;
const MAX_FILE_BYTES = 256 * 1024;
const MAX_DIFF_CHARACTERS = 512 * 1024;

/** The time to compare two texts grows with the square of the lines that differ, and the agent chooses the texts. */
const MAX_EDITS = 1000;

/** Looking more often would time the first edit more exactly, at the cost of the worker's time. */
const LOOK_EVERY_MS = 200;
/** After a look at a large workspace, the watcher rests this many times as long, so it takes about 5% of a core. */
const REST_FACTOR = 20;

/** Tools write these as a side effect, so a change there is no edit. */
export const BY_PRODUCTS = new Set([".git", "node_modules", "__pycache__", ".pytest_cache", ".venv"]);

interface Change {
  path: string;
  before?: Stats;
  after?: Stats;
  atMs: number;
}

interface ChangeWatcher {
  stop(): void;
  /** Nothing may be running in the workspace. */
  finish(): Promise<{ diff: string; firstEditMs?: number }>;
}

const list = (workspace: string): Promise<FolderListing> => listTree(workspace, (name) => BY_PRODUCTS.has(name));

/** Watches `workspace`, a fresh copy of `original`. */
export async function watchChanges(original: string, workspace: string): Promise<ChangeWatcher> {
  const start = await list(workspace);
  const look = async (): Promise<Change[]> => changesBetween(start, await list(workspace));
  let firstEditMs: number | undefined;
  const note = (changes: Change[]): void => {
    if (changes.length) firstEditMs ??= changes.reduce((first, { atMs }) => Math.min(first, atMs), Date.now());
  };
  // A file tells only when it was last written, so the first edit must be seen before the agent edits that file again.
  const watch = async (): Promise<void> => {
    const began = performance.now();
    note(await look());
    if (timer && firstEditMs === undefined)
      timer = setTimeout(watch, Math.max(LOOK_EVERY_MS, REST_FACTOR * (performance.now() - began)));
  };
  let timer: NodeJS.Timeout | undefined = setTimeout(watch, LOOK_EVERY_MS);
  const stop = (): void => {
    clearTimeout(timer);
    timer = undefined;
  };
  return {
    stop,
    async finish() {
      stop();
      const changes = await look();
      note(changes);
      return { diff: diffOf(original, workspace, changes), firstEditMs };
    },
  };
}

/** The diff between two folders that hold only files which differ. */
export async function diffFolders(before: string, after: string): Promise<string> {
  return diffOf(before, after, changesBetween(await list(before), await list(after)));
}

/** No program can set a file's ctime back, so no change is missed. */
function changesBetween(start: FolderListing, now: FolderListing): Change[] {
  const file = (listing: FolderListing, path: string): Stats | undefined => {
    const stats = listing.get(path);
    return stats?.isDirectory() ? undefined : stats;
  };
  return [...new Set([...start.keys(), ...now.keys()])].sort().flatMap((path) => {
    const [before, after] = [file(start, path), file(now, path)];
    const isSame = (["ctimeMs", "mtimeMs", "size", "ino"] as const).every((key) => before?.[key] === after?.[key]);
    if (isSame) return [];
    // A deleted file has no time, but its folder changed when it was deleted.
    const timed = after ? path : path.slice(0, Math.max(0, path.lastIndexOf("/")));
    return [{ path, before, after, atMs: timeOfChange(start.get(timed), now.get(timed)) }];
  });
}

/** A file that is caught in the middle of a write has its new size and still its old ctime. */
function timeOfChange(before: Stats | undefined, after: Stats | undefined): number {
  return after && after.ctimeMs !== before?.ctimeMs ? after.ctimeMs : Date.now();
}

function diffOf(original: string, workspace: string, changes: Change[]): string {
  let diff = "";
  for (const [shown, change] of changes.entries()) {
    if (shown === MAX_FILES || diff.length > MAX_DIFF_CHARACTERS)
      return `${diff}[${changes.length - shown} more changed files left out]\n`;
    diff += patchOf(original, workspace, change);
  }
  return diff;
}

function patchOf(original: string, workspace: string, { path, before, after }: Change): string {
  const [old, current] = [textOf(original, path, before), textOf(workspace, path, after)];
  if (before && after && old === current && old !== undefined) return "";
  const [from, to] = [before ? `a/${path}` : "/dev/null", after ? `b/${path}` : "/dev/null"];
  const options = {
    context: 3,
    maxEditLength: before && after ? MAX_EDITS : Infinity,
    headerOptions: FILE_HEADERS_ONLY,
  };
  const isText = old !== undefined && current !== undefined;
  const patch = isText && createTwoFilesPatch(from, to, old, current, undefined, undefined, options);
  return (
    patch || `Files ${JSON.stringify(from)} and ${JSON.stringify(to)} differ (binary, special or too large to show)\n`
  );
}

function textOf(root: string, path: string, stats: Stats | undefined): string | undefined {
  if (!stats) return "";
  if (stats.isSymbolicLink()) return `link to ${readlinkSync(`${root}/${path}`)}\n`;
  const bytes = readInside(root, path, MAX_FILE_BYTES);
  return bytes?.includes(0) ? undefined : bytes?.toString();
}
