import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { createLocalRepository, writeFiles } from "../../demo/repository.ts";

export { writeFiles };

const made = [];
afterAll(() => {
  for (const folder of made.splice(0)) rmSync(folder, { recursive: true, force: true });
});

/** A new folder holding `files`, removed when the test file ends. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "benchgate-test-"));
  made.push(folder);
  writeFiles(folder, files);
  return folder;
}

export const scratchRepository = (files) => createLocalRepository(scratch(), files);
