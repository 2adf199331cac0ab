import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { openRepository } from "../../src/git/repository.ts";
import { findCheckout, workingTree } from "../../src/git/working-tree.ts";
import { scratch, scratchRepository, writeFiles } from "../support/scratch.ts";

const asText = (files) => files.map(({ path, kind, content }) => [path, kind, content.toString()]);

it("reads every file of a commit, whatever its attributes and names say", async () => {
  const repo = scratchRepository({
    ".gitattributes": "hidden export-ignore\n",
    hidden: "kept\n",
    "a\tb\nc é": "",
    run: "#!/bin/sh\n",
  });
  symlinkSync("/etc/passwd", join(repo.dir, "link"));
  const files = await openRepository(repo.dir)
    .tree(repo.commit({}))
    .read((path) => path !== ".gitattributes");
  expect(asText(files)).toEqual([
    ["a\tb\nc é", "file", ""],
    ["hidden", "file", "kept\n"],
    ["link", "symlink", "/etc/passwd"],
    ["run", "executable", "#!/bin/sh\n"],
  ]);
});

it("lists a renamed file under both names", async () => {
  const repo = scratchRepository({ "agent/a.js": "same text\n" });
  const moved = repo.commit({ "agent/a.js": null, "docs/a.js": "same text\n" });
  expect(await openRepository(repo.dir).changedPaths(repo.first, moved)).toEqual(["agent/a.js", "docs/a.js"]);
});

it("says when a ref or a merge base does not exist, and takes no ref as an option", async () => {
  const repo = scratchRepository({ a: "1" });
  repo.git("checkout", "--quiet", "--orphan", "apart");
  const apart = repo.commit({ a: "2" });
  const git = openRepository(repo.dir);
  expect(await git.resolve("main")).toBe(repo.first);
  expect(await git.resolve("nope")).toBeUndefined();
  expect(await git.resolve("--all")).toBeUndefined();
  expect(await git.mergeBase(repo.first, apart)).toBeUndefined();
});

it("fetches commits by SHA, and asks the remote only for what it lacks", async () => {
  const repo = scratchRepository({ a: "1" });
  const second = repo.commit({ a: "2" });
  let asked = 0;
  const clone = openRepository(join(scratch(), "clone.git"), async () => ({
    url: `file://${repo.dir}`,
    token: `${++asked}`,
  }));
  await Promise.all([clone.fetch([second, repo.first]), clone.fetch([second])]);
  expect(await clone.mergeBase(second, repo.first)).toBe(repo.first);
  expect(asked).toBe(1);
  await expect(clone.fetch(["main"])).rejects.toThrow("full SHA");
});

it("reads a working tree as git would commit it", async () => {
  const repo = scratchRepository({ ".gitignore": "node_modules\n", "suite/old": "1", "suite/gone": "1" });
  writeFiles(repo.dir, { "suite/old": "2", "suite/gone": null, "suite/new": "3", "suite/node_modules/x": "4" });
  const { root } = await findCheckout(join(repo.dir, "suite"));
  expect(asText(await workingTree(root).read((path) => path.startsWith("suite/")))).toEqual([
    ["suite/new", "file", "3"],
    ["suite/old", "file", "2"],
  ]);
});
