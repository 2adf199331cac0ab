/** The files of a new task, relative to its folder. */
import picomatch from "picomatch";
import { stringify } from "yaml";
import { InputError } from "../util/errors.ts";
import type { FileEntry } from "../util/files.ts";
import { shellWord } from "../util/shell.ts";
import { movedInto, SOLVE_FILE, TRANSCRIPT_FILE } from "./attempt.ts";
import { TASK_FILE } from "./suite.ts";

export const TEST_PATTERNS: string[] = [
  "**/{test,tests,__tests__,spec,testdata,__snapshots__}/**",
  "**/*{.test.*,.spec.*,_test.*}",
  "**/{test_*,conftest.py}",
];

const STARTER: Record<string, string> = {
  [TASK_FILE]: `# Ask as a developer would, and say all that the tests demand. For several turns, list them under "prompts".
prompt: Make greet() ignore spaces around a name, and greet "stranger" when the name is blank.

# The tests load the agent's code, which could exit with 0 or print what a finished run prints. With "receipt", the
# task passes only if the test runner confirms that every test ran and passed. benchgate-test does that for node:test.
verify: benchgate-test tests/greet.test.mjs
receipt: true

# category: coding
# needs: [python3]
# setup: npm ci
# restore: [node_modules]
# timeout: 600
`,
  "workspace/greet.mjs": greeter("name"),
  "solution/greet.mjs": greeter('(name.trim() || "stranger")'),
  "wrong/greet.mjs": greeter('(name || "stranger").trim()'),
  "tests/greet.test.mjs": `import assert from "node:assert/strict";
import { test } from "node:test";
import { greet } from "../greet.mjs";

test("ignores spaces around a name", () => assert.equal(greet(" world "), "Hello, world"));

test("greets a stranger when the name is blank", () => assert.equal(greet(" "), "Hello, stranger"));
`,
};

function greeter(name: string): string {
  return `export function greet(name) {\n  return "Hello, " + ${name};\n}\n`;
}

function textFile(path: string, text: string): FileEntry {
  return { path, kind: "file", content: Buffer.from(text) };
}

/** A small task that passes `suite check`, to be rewritten. */
export function starterTask(): FileEntry[] {
  return Object.entries(STARTER).map(([path, text]) => textFile(path, text));
}

/** A commit that fixes a bug. */
interface BugFix {
  before: FileEntry[];
  after: FileEntry[];
  prompt: string;
  tests: string[];
  verify?: string;
  setup?: string;
}

/** The workspace is the project before the fix, the hidden tests are its tests after it, and the solution is the rest. */
export function taskFromFix(fix: BugFix): FileEntry[] {
  const matches = picomatch(fix.tests, { dot: true });
  // The verifier's folder replaces the project's own `tests/`, so all of that has to be carried.
  const isTest = ({ path }: FileEntry): boolean => matches(path) || path.startsWith("tests/");
  const tests = differenceIn(fix, isTest);
  if (tests.changed.length === 0)
    throw new InputError(
      "The commit changes no test, so nothing tells the fix from the bug. Name its tests with --tests.",
    );
  const solution = solutionOf(differenceIn(fix, (file) => !isTest(file)));
  return [
    textFile(TASK_FILE, specOf(fix, tests.removals)),
    ...movedInto("workspace", fix.before),
    ...movedInto("tests", fix.after.filter(isTest)),
    ...movedInto("solution", solution),
  ];
}

interface FileChanges {
  changed: FileEntry[];
  /** A command for each file that was deleted. */
  removals: string[];
}

function differenceIn({ before, after }: BugFix, among: (file: FileEntry) => boolean): FileChanges {
  const old = new Map(before.map((file) => [file.path, file]));
  const kept = new Set(after.map(({ path }) => path));
  const isSame = ({ path, kind, content }: FileEntry): boolean =>
    old.get(path)?.kind === kind && old.get(path)?.content.equals(content) === true;
  return {
    changed: after.filter((file) => among(file) && !isSame(file)),
    removals: before
      .filter((file) => among(file) && !kept.has(file.path))
      .map(({ path }) => `rm -f -- ${shellWord(path)}`),
  };
}

function solutionOf({ changed, removals }: FileChanges): FileEntry[] {
  if (changed.length + removals.length === 0)
    throw new InputError("The commit changes only tests, so it holds no fix.");
  const reserved = changed.find(({ path }) => path === SOLVE_FILE || path === TRANSCRIPT_FILE);
  if (reserved)
    throw new InputError(`The commit changes ${reserved.path}, a name that solution/ keeps for another use.`);
  return removals.length > 0 ? [...changed, textFile(SOLVE_FILE, `${removals.join("\n")}\n`)] : changed;
}

function specOf({ after, prompt, ...given }: BugFix, removals: string[]): string {
  const usual = usualCommands(after);
  const command = given.verify ?? usual.verify;
  if (!command) throw new InputError("Cannot tell how this project's tests are run. Give the command with --verify.");
  const copyTests = 'hidden=$(mktemp -d) && mv tests "$hidden" && cp -RPf "$hidden/tests/." . || exit';
  const verify = `${[copyTests, ...removals, command].join("\n")}\n`;
  return stringify({ prompt, needs: usual.needs, setup: given.setup ?? usual.setup, verify }, { lineWidth: 0 });
}

function usualCommands(files: FileEntry[]): { needs?: string[]; setup?: string; verify?: string } {
  const text = (path: string): string | undefined => files.find((file) => file.path === path)?.content.toString();
  const manifest = text("package.json");
  if (manifest !== undefined) {
    const install = text("package-lock.json") === undefined ? "npm install" : "npm ci";
    return {
      setup: /"(devD|d)ependencies"/.test(manifest) ? install : undefined,
      verify: /"test"\s*:/.test(manifest) ? "npm test" : undefined,
    };
  }
  if (text("go.mod") !== undefined) return { needs: ["go"], verify: "go test ./..." };
  const python = files.filter(({ path }) => path.endsWith(".py"));
  if (python.length === 0) return {};
  const runner = python.some(({ content }) => /^(def test_|import pytest)/m.test(content.toString()))
    ? "pytest"
    : "unittest";
  return { needs: ["python3"], verify: `python3 -m ${runner}` };
}
