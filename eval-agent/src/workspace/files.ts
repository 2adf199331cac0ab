import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import ignore, { type Ignore } from "ignore";

const NEVER_LISTED = new Set([".git", "node_modules", "__pycache__"]);
const HOLDS_SECRETS = /(^|\/)(\.env(\.(?!example|sample|template)[^/]+)?|[^/]+\.pem)$/i;
/** A larger file is seldom source code, and would slow every search. */
const MAX_SEARCHED_BYTES = 2_000_000;

interface Folder {
  /** Empty for the root, and otherwise ends in a slash. */
  path: string;
  rules: { base: string; ignored: Ignore }[];
}

/** What git would not ignore, shallowest first and sorted. A folder ends in a slash. Links are not followed. */
export function* walk(root: string): Generator<string> {
  const folders: Folder[] = [{ path: "", rules: [] }];
  for (const folder of folders) {
    const entries = orNothing(() => readdirSync(join(root, folder.path), { withFileTypes: true })) ?? [];
    const own =
      entries.some(({ name }) => name === ".gitignore") && readIfPresent(join(root, folder.path, ".gitignore"));
    const rules = own
      ? [{ base: folder.path, ignored: ignore({ allowRelativePaths: true }).add(own) }, ...folder.rules]
      : folder.rules;
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = folder.path + entry.name + (entry.isDirectory() ? "/" : "");
      if (NEVER_LISTED.has(entry.name) || isIgnored(path, rules)) continue;
      if (entry.isDirectory()) folders.push({ path, rules });
      if (entry.isDirectory() || entry.isFile()) yield path;
    }
  }
}

/** The nearest `.gitignore` that has a rule for a path decides. */
function isIgnored(path: string, rules: Folder["rules"]): boolean {
  for (const rule of rules) {
    const { ignored, unignored } = rule.ignored.test(path.slice(rule.base.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** The files that a glob or a folder's name covers. A glob with no slash matches at any depth. */
export async function filesMatching(root: string, pattern?: string): Promise<string[]> {
  const paths = [...walk(root)].filter((path) => !path.endsWith("/"));
  const glob = (pattern && isAbsolute(pattern) ? relative(root, pattern) : pattern)?.replace(/^\.(\/|$)|\/$/g, "");
  if (!glob) return paths;
  const { default: picomatch } = await import("picomatch");
  const matches = picomatch([glob.includes("/") ? glob : `**/${glob}`, `${glob}/**`], { dot: true });
  return paths.filter((path) => path === glob || matches(path));
}

/** Those of `paths` that are text and small enough to search. Searches need no confirmation, so they skip secrets. */
export function* textFiles(root: string, paths: Iterable<string>): Generator<{ path: string; text: string }> {
  for (const path of paths) {
    if (holdsSecrets(path)) continue;
    const file = join(root, path);
    const bytes = orNothing(() => (statSync(file).size > MAX_SEARCHED_BYTES ? undefined : readFileSync(file)));
    if (bytes && isText(bytes)) yield { path, text: bytes.toString() };
  }
}

export function holdsSecrets(path: string): boolean {
  return HOLDS_SECRETS.test(path);
}

export function isText(bytes: Buffer): boolean {
  return !bytes.includes(0) && isUtf8(bytes);
}

/** The files of a folder whose names match, sorted. A missing folder has none. */
export function filesIn(folder: string, pattern: RegExp): string[] {
  const names = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
  return names
    .filter((name) => pattern.test(name))
    .sort()
    .map((name) => join(folder, name));
}

export function readIfPresent(file: string): string | undefined {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? new TextDecoder().decode(readFileSync(file)) : undefined;
}

/** For reads where a file that vanished, or may not be read, is the same as none. */
export function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
