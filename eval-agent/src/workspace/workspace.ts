import {
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { digestOf } from "../digest.ts";
import { holdsSecrets, isText, orNothing } from "./files.ts";

/** Files are read whole, and again each round to find changes, so their size is bounded. */
const MAX_FILE_BYTES = 20_000_000;
/** Files that make git, an editor or this agent run commands. */
const RUNS_CODE = /(^|\/)(\.git|\.vscode|\.husky|\.github\/(hooks|extensions|agents))(\/|$)/i;

/** The folder that the agent works in. Tools go through it, so that it knows what the model has seen. */
export interface Workspace {
  root: string;
  read(path: string): string;
  /** With no text, deletes the file. `moved` is text that came from another path, and so was not written here. */
  write(path: string, text: string | undefined, moved?: string): void;
  /** Notes that the model knows the file as it is now. */
  watch(path: string): void;
  /** The files that differ from what the model saw. Each is reported once, until it is read again. */
  takeChanged(): string[];
}

export function openWorkspace(
  root: string,
  seen: Record<string, string>,
  onEdit?: (edit: { file: string; before: string; after: string }) => void,
): Workspace {
  const current = (path: string): string | undefined => orNothing(() => readText(root, path));
  const remember = (path: string, text: string | undefined): void => {
    seen[relative(root, resolve(root, path))] = digestOf(text);
  };
  return {
    root,
    read(path) {
      const text = readText(root, path);
      remember(path, text);
      return text;
    },
    write(path, text, moved) {
      const file = resolve(root, path);
      const before = moved ?? current(path) ?? "";
      mkdirSync(dirname(file), { recursive: true });
      if (text === undefined) rmSync(file);
      else writeFileSync(file, text);
      remember(path, text);
      onEdit?.({ file, before, after: text ?? "" });
    },
    watch: (path) => remember(path, current(path)),
    takeChanged() {
      const changed = Object.keys(seen).filter((path) => digestOf(current(path)) !== seen[path]);
      for (const path of changed) delete seen[path];
      return changed.sort();
    },
  };
}

function readText(root: string, path: string): string {
  const file = resolve(root, path);
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${path} does not exist.`);
  if (!stats.isFile()) throw new Error(`${path} is not a file.`);
  if (stats.size > MAX_FILE_BYTES) throw new Error(`${path} is over 20 MB. Use the terminal for it.`);
  const bytes = readFileSync(file);
  if (!isText(bytes)) throw new Error(`${path} is not UTF-8 text. Use the terminal for it.`);
  return bytes.toString();
}

export function isInside(root: string, path: string): boolean {
  return !/^\.\.(\/|$)/.test(realRelative(root, path));
}

export function isSensitive(root: string, path: string, access: "read" | "write"): boolean {
  const real = realRelative(root, path);
  return !isInside(root, path) || holdsSecrets(real) || (access === "write" && RUNS_CODE.test(real));
}

function realRelative(root: string, path: string): string {
  return relative(realpathSync(root), realPath(resolve(root, path)));
}

/** Where a write to `file` would land, even if the file, its folders or a link's target do not exist yet. */
function realPath(file: string): string {
  try {
    return realpathSync.native(file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    const folder = realPath(dirname(file));
    const isLink = lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink();
    return isLink ? realPath(resolve(folder, readlinkSync(file))) : join(folder, basename(file));
  }
}
