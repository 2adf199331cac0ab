import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { proofOf } from "../../src/domain/task-proof.ts";
import { readAttempt, withTranscripts } from "../../src/suite/attempt.ts";
import { readSuite, taskFolders } from "../../src/suite/suite.ts";
import { readFolder } from "../../src/util/archive.ts";

const entries = (files) =>
  Object.entries(files).map(([path, text]) => ({ path, kind: "file", content: Buffer.from(text) }));
const read = (files, selection = {}) => readSuite("evals", entries(files), selection);
const TASK = "prompt: Do it.\nverify: test -e done\n";

describe("reading a suite", () => {
  it("gives the tasks by name, and passes over loose files and folders that are set aside", () => {
    const suite = read({
      "b/task.yml": "prompts: [One, Two]\nassertions: [{ file: done }]",
      "a/task.yml": TASK,
      "README.md": "",
      "_drafts/task.yml": "",
      ".cache/x": "",
    });
    expect(suite.map(({ task }) => [task.name, task.spec.prompts])).toEqual([
      ["a", ["Do it."]],
      ["b", ["One", "Two"]],
    ]);
  });

  it("gives a task a digest that follows its own files alone, in any order", () => {
    const files = { "a/task.yml": TASK, "a/tests/t": "1", "a/workspace/w": "2", "b/task.yml": TASK };
    const digest = (all) => readSuite("evals", all)[0].task.digest;
    const first = digest(entries(files));
    fc.assert(fc.property(fc.shuffledSubarray(entries(files), { minLength: 4 }), (all) => digest(all) === first));
    expect(digest(entries({ ...files, "b/tests/t": "3" }))).toBe(first);
    expect(digest(entries({ ...files, "a/tests/t": "3" }))).not.toBe(first);
  });

  it("reads a file as Windows saves it", () => {
    const text = "prompt: |\n  One\n  Two\nverify: |\n  true\n  true\n";
    const saved = `\uFEFF${text.replaceAll("\n", "\r\n")}`;
    expect(read({ "a/task.yml": saved })[0].task.spec).toEqual(read({ "a/task.yml": text })[0].task.spec);
  });

  it("reports every problem of every task together, with file, line and fix", () => {
    const files = {
      "a/task.yml": `${TASK}timout: 5\n`,
      "b/task.yml": "timeout: 5\n",
      "c/task.yml": `${TASK}prompts: [Again]\n`,
      "d/task.yaml": TASK,
      "e/workspace/x": "",
      "f/task.yml": 'prompt: " "\nverify: "true"\n',
      "fine/task.yml": TASK,
    };
    expect(() => read(files)).toThrowErrorMatchingInlineSnapshot(`
      [Error: evals/a/task.yml:3: timout: unknown key; did you mean "timeout"?
      evals/b/task.yml:1: has no prompt, or a blank one; add \`prompt:\`, or \`prompts:\` with a list of turns
      evals/b/task.yml:1: has no way to verify; add \`verify:\` with a command that exits 0 on success, or \`assertions:\`
      evals/c/task.yml:3: prompts: keep either \`prompt\` or \`prompts\`, not both
      evals/d: has no task.yml; rename task.yaml to that
      evals/e: has no task.yml; add one, or start the folder's name with "_" if it is not a task
      evals/f/task.yml:1: has no prompt, or a blank one; add \`prompt:\`, or \`prompts:\` with a list of turns]
    `);
  });

  it.each([
    [{}, "evals: has no tasks"],
    [{ "coding/a/task.yml": TASK }, "tasks cannot be nested"],
    [{ "a/task.yml": "prompt: x\nassertions: [{ file: f }]\nthreshold: 1" }, "evals/a/task.yml:3: threshold"],
    [{ "task.yml": TASK, "tests/t": "" }, "evals: is a task, not a suite"],
    [Object.fromEntries(Array.from({ length: 5001 }, (_, at) => [`t${at}/task.yml`, ""])), "over the limit of 5000"],
  ])("refuses a folder that cannot be a suite: %#", (files, message) => {
    expect(() => read(files)).toThrow(message);
  });

  it("refuses a task that is too large", () => {
    const content = Buffer.alloc(2 ** 20);
    const big = Array.from({ length: 257 }, (_, at) => ({ path: `a/workspace/${at}`, kind: "file", content }));
    expect(() => readSuite("evals", [...entries({ "a/task.yml": TASK }), ...big])).toThrow(
      "evals/a: is over the limit",
    );
  });

  it("refuses a task that is a link, which would otherwise drop out unseen", () => {
    const link = { path: "b", kind: "symlink", content: Buffer.from("../shared/b") };
    expect(() => readSuite("evals", [...entries({ "a/task.yml": TASK }), link])).toThrow("evals/b: is a link");
  });

  it("reads Harbor's tasks beside its own", () => {
    const harbor = {
      "h/task.toml": "",
      "h/instruction.md": "Mend it.",
      "h/environment/Dockerfile": "",
      "h/tests/test.sh": "",
    };
    expect(read({ "a/task.yml": TASK, ...harbor }).map(({ task }) => task.spec.prompts)).toEqual([
      ["Do it."],
      ["Mend it."],
    ]);
  });
});

describe("selecting tasks", () => {
  const suite = {
    "go-one/task.yml": `${TASK}category: coding`,
    "go-two/task.yml": `${TASK}category: turns`,
    "py-one/task.yml": `${TASK}category: coding`,
  };

  it.each([
    [undefined, "go-one go-two py-one"],
    [{ categories: ["coding"] }, "go-one py-one"],
    [{ categories: ["turns"], names: ["py-*"] }, "go-two py-one"],
    [{ exclude: ["*-one"] }, "go-two"],
  ])("%j", (selection, names) => {
    expect(read(suite, selection).map(({ task }) => task.name)).toEqual(names.split(" "));
  });

  it.each([
    [{ categories: ["codng"] }, 'tasks.categories: "codng" matches no task; the nearest is "coding"'],
    [{ names: ["go-*", "py-two"] }, 'tasks.names: "py-two" matches no task'],
    [{ exclude: ["rust-*"] }, 'tasks.exclude: "rust-*" matches no task'],
    [{ exclude: ["*"] }, "leaves no task"],
  ])("refuses %j", (selection, message) => {
    expect(() => read(suite, selection)).toThrow(message);
  });

  it("is not stopped by a task that cannot be run, once that is left out", () => {
    const files = { ...suite, "gpu/task.toml": 'metadata.category = "models"\nenvironment.gpus = 1' };
    for (const selection of [{ exclude: ["gpu"] }, { names: ["*-one"] }, { categories: ["coding"] }])
      expect(read(files, selection)[0].task.name).toBe("go-one");
    for (const selection of [{}, { categories: ["models"] }])
      expect(() => read(files, selection)).toThrow("evals/gpu/task.toml: environment.gpus: Benchgate cannot run");
  });

  it("never drops a task from its category because its file has a slip", () => {
    const files = { ...suite, "slip/task.yml": `${TASK}catgory: coding` };
    expect(() => read(files, { categories: ["coding"] })).toThrow('did you mean "category"');
  });
});

describe("an attempt's turns", () => {
  it("become the transcript that its verifier reads", () => {
    const files = entries({ "solution.yml": "- steps: [{ call: lookup, with: { id: 7 } }]\n  answer: Found it." });
    const { path, content } = withTranscripts("a", files, ["Look it up."]).at(-1);
    expect(path).toBe("solution/transcript.json");
    expect(JSON.parse(content).steps).toMatchObject([
      { source: "user", message: "Look it up." },
      { source: "agent", tool_calls: [{ function_name: "lookup", arguments: { id: 7 } }] },
      { source: "agent", message: "Found it." },
    ]);
  });

  it.each([
    ["- {}\n- {}", "a/wrong.yml:1: list one turn for each"],
    ["- steps:\n    - edit: gone.js", "a/wrong.yml:2: 0.steps.0: add wrong/gone.js"],
    ["- steps:\n    - rn: ls", "a/wrong.yml:2: 0.steps.0"],
  ])("must fit the task: %j", (text, message) => {
    expect(() => readAttempt("a", entries({ "wrong.yml": text }), "wrong", 1)).toThrow(message);
  });
});

it("calls a task proven only if every run went as it should", () => {
  const run = fc.record({
    probe: fc.constantFrom("untouched", "solution", "wrong"),
    outcome: fc.constantFrom("passed", "failed", "error"),
    output: fc.constant(""),
  });
  const asItShould = ({ probe, outcome }) => outcome === (probe === "solution" ? "passed" : "failed");
  fc.assert(
    fc.property(fc.array(run, { maxLength: 4 }), fc.boolean(), (runs, hasRubric) => {
      const sound = runs.every(asItShould) && runs.some(({ probe }) => probe === "solution");
      expect(proofOf("a", runs, hasRubric ? { rubric: "Good." } : {}).status === "proven").toBe(sound);
    }),
    { numRuns: 1000 },
  );
});

it.each([
  [[0.2, 0.3], [0.8, 0.9], {}, "proven"],
  [[0.2, 0.8], [0.8, 0.9], {}, "flaky"],
  [[0.9, 0.9], [0.8, 0.9], {}, "broken"],
  [[0, 0], [0, 0], {}, "broken"],
  [[0.2, 0.3], [0.8, 0.9], { threshold: 0.1 }, "broken"],
  [[2, 3], [8, 9], {}, "broken"],
])("a task that passes untouched with %j, and solved with %j, under %j, is %s", (untouched, solution, spec, status) => {
  const runs = Object.entries({ untouched, solution }).flatMap(([probe, scores]) =>
    scores.map((score) => ({ probe, outcome: "passed", score, output: "" })),
  );
  expect(proofOf("a", runs, spec).status).toBe(status);
});

it.each([
  ["verify: echo 1 > $BENCHGATE_SCORE", {}, true],
  ["verify: sh tests/run", { "a/tests/run": "echo 1 > $BENCHGATE_SCORE" }, true],
  ["verify: sh tests/run", { "a/workspace/notes": "BENCHGATE_SCORE" }, undefined],
  ["verify: echo 1 > $BENCHGATE_SCORE\nscored: false", {}, false],
  ["verify: sh grade\nscored: true", {}, true],
])("a task with %j and the files %j is scored: %s", (keys, files, scored) => {
  expect(read({ "a/task.yml": `prompt: x\n${keys}`, ...files })[0].task.spec.scored).toBe(scored);
});

it("bundles 48 tasks, at least six a category, each with a solution and a wrong one", async () => {
  const files = await readFolder("suite");
  const folders = taskFolders(files);
  const counts = {};
  for (const { task } of readSuite("suite", files)) {
    counts[task.spec.category] = (counts[task.spec.category] ?? 0) + 1;
    for (const name of ["solution", "wrong"])
      expect(readAttempt(task.name, folders.get(task.name), name, task.spec.prompts.length), task.name).toBeDefined();
  }
  expect(counts).toEqual({ coding: 18, extensions: 6, mcp: 6, modes: 6, terminal: 6, turns: 6 });
});

it("bundles one version of each test runner, though each task has its own copy", async () => {
  const files = await readFolder("suite");
  for (const name of ["run.py", "receipt_test.go", "receipt.h", "browser.mjs"]) {
    const copies = files.filter(({ path }) => path.endsWith(`/tests/${name}`));
    expect(new Set(copies.map(({ content }) => content.toString())).size, name).toBe(1);
  }
});
