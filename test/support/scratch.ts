import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";

const made = [];
afterAll(() => {
  for (const folder of made.splice(0)) rmSync(folder, { recursive: true, force: true });
});

/** Writes `{ path: text }` under `root`. Text that starts with `#!` is executable, and `null` deletes. */
export function writeFiles(root, files) {
  for (const [path, text] of Object.entries(files)) {
    const file = join(root, path);
    mkdirSync(dirname(file), { recursive: true });
    if (text === null) rmSync(file, { recursive: true, force: true });
    else writeFileSync(file, text, { mode: String(text).startsWith("#!") ? 0o755 : 0o644 });
  }
}

/** A new folder holding `files`, removed when the test file ends. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "benchgate-test-"));
  made.push(folder);
  writeFiles(folder, files);
  return folder;
}

/** A git repository on `main` whose first commit holds `files`. `commit` returns the new SHA. */
export function scratchRepository(files) {
  const dir = scratch();
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: dir, encoding: "utf8" }).trim();
  const commit = (changes, message = "Change") => {
    writeFiles(dir, changes);
    git("add", "--all");
    git("commit", "--quiet", "--allow-empty", "--message", message);
    return git("rev-parse", "HEAD");
  };
  git("init", "--quiet", "--initial-branch=main");
  return { dir, git, commit, first: commit(files, "Start") };
}
