/** A real bare repository. Forks share it with their parent, as on GitHub, so any of its commits can be fetched. */
import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";

/** Text that starts with `#!` is executable, and `null` deletes a file or a folder. */
export type Files = Record<string, string | Buffer | null>;

export type MergeMethod = "merge" | "squash" | "rebase";

export interface Objects {
  dir: string;
  commit(parents: string[], files: Files, message: string): string;
  /** Merges as GitHub's button does, and gives the last commit that it makes. Throws on a conflict. */
  merge(into: string, head: string, message: string, method?: MergeMethod): string;
  /** Copies in the commit that a repository on disk has checked out. */
  take(repository: string): string;
  read(commit: string, path: string): Buffer | undefined;
  setRefs(refs: Map<string, string>, defaultBranch: string): void;
}

const IDENTITY = { name: "Local GitHub", email: "github@example.com", date: "1800000000 +0000" };

export const GIT_ENV: NodeJS.ProcessEnv = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: IDENTITY.name,
  GIT_AUTHOR_EMAIL: IDENTITY.email,
  GIT_AUTHOR_DATE: IDENTITY.date,
  GIT_COMMITTER_NAME: IDENTITY.name,
  GIT_COMMITTER_EMAIL: IDENTITY.email,
  GIT_COMMITTER_DATE: IDENTITY.date,
};

export function createObjects(parent: string): Objects {
  const dir = mkdtempSync(join(parent, "repository-"));
  const git = (args: string[], input?: Buffer | string): Buffer =>
    execFileSync("git", args, { cwd: dir, env: GIT_ENV, input, stdio: "pipe", maxBuffer: 1024 ** 3 });
  const text = (args: string[], input?: Buffer | string): string => git(args, input).toString().trim();
  const contents = new Map<string, Buffer | undefined>();
  let written = "";
  git(["init", "--quiet", "--bare", "--template="]);

  return {
    dir,
    commit: (parents, files, message) =>
      text(["fast-import", "--quiet", "--force"], importStream(parents, files, message)),
    merge(into, head, message, method = "merge") {
      const steps = method === "rebase" ? text(["rev-list", "--reverse", `${into}..${head}`]).split("\n") : [head];
      const others = method === "merge" ? ["-p", head] : [];
      return steps.reduce((parent, step) => {
        const tree = text(["merge-tree", "--write-tree", into, step]);
        return text(["commit-tree", tree, "-p", parent, ...others, "-m", message]);
      }, into);
    },
    take(repository) {
      git(["fetch", "--quiet", repository, "HEAD"]);
      return text(["rev-parse", "FETCH_HEAD"]);
    },
    read(commit, path) {
      const name = `${commit}:${path}`;
      if (!contents.has(name)) {
        const found = text(["cat-file", "--batch-check=%(objecttype)"], `${name}\n`) === "blob";
        contents.set(name, found ? git(["cat-file", "blob", name]) : undefined);
      }
      return contents.get(name);
    },
    setRefs(refs, defaultBranch) {
      const updates = [...refs].map(([ref, commit]) => `update ${ref} ${commit}\n`).join("");
      if (updates === written) return;
      git(["update-ref", "--stdin"], updates);
      git(["symbolic-ref", "HEAD", `refs/heads/${defaultBranch}`]);
      written = updates;
    },
  };
}

function importStream(parents: string[], files: Files, message: string): Buffer {
  const data = (content: string | Buffer) => [`data ${Buffer.byteLength(content)}\n`, content, "\n"];
  const changes = Object.entries(files).flatMap(([path, content]) => {
    if (content === null) return [`D ${JSON.stringify(path)}\n`];
    const mode = content.slice(0, 2).toString() === "#!" ? "100755" : "100644";
    return [`M ${mode} inline ${JSON.stringify(path)}\n`, ...data(content)];
  });
  const parts = [
    "reset refs/scratch\ncommit refs/scratch\nmark :1\n",
    `committer ${IDENTITY.name} <${IDENTITY.email}> ${IDENTITY.date}\n`,
    ...data(message),
    ...parents.map((sha, index) => `${index === 0 ? "from" : "merge"} ${sha}\n`),
    ...changes,
    "\nget-mark :1\n",
  ];
  return Buffer.concat(parts.map((part) => Buffer.from(part)));
}
