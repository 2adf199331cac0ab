import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

type Files = Record<string, string | Buffer | null>;

export interface LocalRepository {
  dir: string;
  first: string;
  git(...args: string[]): string;
  /** Returns the new commit's SHA. */
  commit(changes: Files, message?: string): string;
}

/** Writes `{ path: text }` under `root`. Text that starts with `#!` is executable, and `null` deletes. */
export function writeFiles(root: string, files: Files): void {
  for (const [path, text] of Object.entries(files)) {
    const file = join(root, path);
    mkdirSync(dirname(file), { recursive: true });
    if (text === null) rmSync(file, { recursive: true, force: true });
    else writeFileSync(file, text, { mode: String(text).startsWith("#!") ? 0o755 : 0o644 });
  }
}

/** A git repository on `main` whose first commit holds `files`. */
export function createLocalRepository(dir: string, files: Files): LocalRepository {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  const git = (...args: string[]): string =>
    execFileSync("git", [...identity, ...args], { cwd: dir, encoding: "utf8" }).trim();
  const commit = (changes: Files, message = "Change"): string => {
    writeFiles(dir, changes);
    git("add", "--all");
    git("commit", "--quiet", "--allow-empty", "--message", message);
    return git("rev-parse", "HEAD");
  };
  mkdirSync(dir, { recursive: true });
  git("init", "--quiet", "--initial-branch=main");
  return { dir, git, commit, first: commit(files, "Start") };
}
