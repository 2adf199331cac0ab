import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const filesIn = (...folders) =>
  folders.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => relative(ROOT, join(entry.parentPath, entry.name))),
  );

function countsOver(most, names) {
  const counts = new Map();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].filter(([, count]) => count > most);
}

test("no folder of the source has over 20 files", () => {
  const files = filesIn("src", "eval-agent/src");
  expect(files.length).toBeGreaterThan(100);
  expect(countsOver(20, files.map(dirname))).toEqual([]);
});

test("no two exported types have the same name", () => {
  const names = filesIn("src", "eval-agent/src", "demo", "bench").flatMap((file) =>
    [...readFileSync(join(ROOT, file), "utf8").matchAll(/^export (?:type|interface|class) (\w+)/gm)].map(
      ([, name]) => name,
    ),
  );
  expect(names).toContain("Verdict");
  expect(countsOver(1, names)).toEqual([]);
});
