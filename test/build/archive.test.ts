import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { Header } from "tar";
import { expect, test } from "vitest";
import { byPath, packFiles, readFolder, TAR_END, unpack } from "../../src/util/archive.ts";
import { InputError } from "../../src/util/errors.ts";
import { scratch } from "../support/scratch.ts";

const file = (path, text = "x") => ({ path, kind: "file", content: Buffer.from(text) });
const link = (path, target) => ({ path, kind: "symlink", content: Buffer.from(target) });

function saved(bytes) {
  const path = join(scratch(), "a.tar");
  writeFileSync(path, bytes);
  return path;
}

function rawTar(fields) {
  const block = Buffer.alloc(512);
  new Header({ size: 0, mode: 0o644, ...fields }).encode(block);
  return Buffer.concat([block, TAR_END]);
}

const name = fc.string({ unit: fc.constantFrom(..."ab \n\\中-"), minLength: 1, maxLength: 70, size: "max" });
const entry = fc.record({
  path: fc.array(name, { minLength: 1, maxLength: 4 }).map((parts) => `${parts.join("/")}.x`),
  kind: fc.constantFrom("file", "executable", "symlink"),
  content: name.map((text) => Buffer.from(text)),
});
const trees = fc.uniqueArray(entry, { selector: ({ path }) => path, maxLength: 6 });

test("a tree comes back as it went in, and its order does not change the tar", () =>
  fc.assert(
    fc.asyncProperty(trees, async (tree) => {
      const dir = scratch();
      await unpack(saved(packFiles(tree)), dir);
      expect(await readFolder(dir)).toEqual(tree.toSorted(byPath).map((each) => ({ ...each })));
      expect(packFiles(tree.toReversed()).equals(packFiles(tree))).toBe(true);
    }),
    { numRuns: 60 },
  ));

test("empty and large files survive, and the system's tar reads them too", async () => {
  const tree = [file("big", "abc".repeat(1_000_001)), file("empty", ""), file("last")];
  const [tar, ours, theirs] = [saved(packFiles(tree)), scratch(), scratch()];
  await unpack(tar, ours);
  execFileSync("tar", ["-xf", tar, "-C", theirs]);
  for (const dir of [ours, theirs]) expect(packFiles(await readFolder(dir)).equals(packFiles(tree))).toBe(true);
});

test.each([
  ["a name that leads upwards", () => packFiles([file("../outside/new")])],
  ["a name that leads upwards later", () => packFiles([file("a/../../outside/new")])],
  ["an absolute name", (outside) => packFiles([file(join(outside, "new"))])],
  ["a file under a link", (outside) => packFiles([link("a", outside), file("a/new")])],
  ["a link under a link", () => packFiles([link("a", "../outside"), link("a/new", "x")])],
  ["a file over a link", (outside) => packFiles([link("a", join(outside, "kept")), file("a")])],
  ["a hard link", (outside) => rawTar({ path: "a", type: "Link", linkpath: join(outside, "kept") })],
  ["a pipe", () => rawTar({ path: "a", type: "FIFO" })],
  ["a claim of 9 GB", () => rawTar({ path: "a", type: "File", size: 9 * 1024 ** 3 })],
  ["a very deep name", () => packFiles([file(`${"a/".repeat(200)}b`)])],
  ["a very long name", () => packFiles([file("a".repeat(5000))])],
  ["a tar that is cut short", () => packFiles([file("a", "x".repeat(5000))]).subarray(0, 2000)],
  ["what is no tar", () => Buffer.from("hello".repeat(500))],
])("unpack refuses %s", async (_, make) => {
  const root = scratch({ "outside/kept": "canary" });
  await expect(unpack(saved(make(join(root, "outside"))), join(root, "inside"))).rejects.toThrow(InputError);
  expect(readdirSync(join(root, "outside"))).toEqual(["kept"]);
  expect(readFileSync(join(root, "outside/kept"), "utf8")).toBe("canary");
});

test("unpack does not write through a link that was already there", async () => {
  const [dir, outside] = [scratch(), scratch()];
  symlinkSync(outside, join(dir, "tests"));
  await expect(unpack(saved(packFiles([file("tests/a")])), dir)).rejects.toThrow("not a folder");
  expect(readdirSync(outside)).toEqual([]);
});
