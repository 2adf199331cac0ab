import { spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import { startModel } from "../../demo/model/model.ts";
import { changeOf } from "../../demo/model/player/changes.ts";
import { loadKnownTasks } from "../../demo/model/player/known-tasks.ts";
import { suiteScript } from "../../demo/model/player/script.ts";
import { cleanEnvironment } from "../../demo/process.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

let tasks;
beforeAll(async () => {
  tasks = await loadKnownTasks("suite");
});

const promptOf = (task) => tasks.find(({ name }) => name === task).prompts[0];
const textOf = (...path) => readFileSync(join(...path), "utf8");
const schemaOf = (...keys) => ({ properties: Object.fromEntries(keys.map((key) => [key, { type: "string" }])) });

function workspaceOf(task, suite = "suite") {
  const dir = scratch();
  cpSync(join(suite, task, "workspace"), dir, { recursive: true });
  return dir;
}

/** Whether the task's hidden tests pass on `dir`. */
function passes(task, dir) {
  cpSync(join("suite", task, "tests"), join(dir, "tests"), { recursive: true });
  const [, tests] = /^verify: benchgate-test (.*)/m.exec(textOf("suite", task, "task.yml"));
  return spawnSync(process.execPath, [tests], { cwd: dir }).status === 0;
}

const shellIn = (cwd) => ({
  name: "terminal",
  parameters: schemaOf("command"),
  run({ command }) {
    const { stdout, stderr, status } = spawnSync("sh", ["-c", command], { cwd, encoding: "utf8" });
    return `${stdout}${stderr}Exit code: ${status}`;
  },
});

const editorIn = (dir, replace) => ({
  name: "replace_string_in_file",
  parameters: schemaOf("filePath", "oldString", "newString"),
  run({ filePath, oldString, newString }) {
    writeFiles(dir, { [filePath]: replace(textOf(dir, filePath), oldString, newString) });
    return "Edited.";
  },
});

/** The smallest agent there is. `ask` is the model, and `messages` may be changed between rounds. */
function converse(ask, tools, messages) {
  for (let id = 0; ; ) {
    const { text = "", calls = [] } = ask({ model: "any", tools, messages });
    const issued = calls.map((call) => ({ ...call, id: `${id++}` }));
    messages.push({ role: "assistant", text, calls: issued });
    if (calls.length === 0) return text;
    for (const { id, name, input } of issued)
      messages.push({ role: "tool", callId: id, text: tools.find((tool) => tool.name === name).run(input) });
  }
}

const asking = (text) => [{ role: "user", text }];

it("derives edits that each match one place and add up to the solution", () => {
  const text = fc
    .array(fc.constantFrom("a", "b", "}", "", "  a", "$&"), { maxLength: 30 })
    .map((lines) => `${lines.join("\n")}\n`);
  const file = (content) => ({ path: "f", kind: "file", content: Buffer.from(content) });
  fc.assert(
    fc.property(text, text, (from, to) => {
      const { hunks } = changeOf(file(from), file(to));
      fc.pre(hunks !== undefined);
      const edited = hunks.reduce((current, { before, after }) => {
        expect(current.split(before)).toHaveLength(2);
        return current.replace(before, () => after);
      }, from);
      expect(edited).toBe(to);
    }),
  );
});

describe("the scripted model", () => {
  const task = "js-sql-filters";

  it.each([
    [0, true],
    [1, false],
  ])("with a mistake rate of %i, works through any plain shell tool", (rate, passed) => {
    const dir = workspaceOf(task);
    converse(suiteScript(tasks, 1, rate), [shellIn(dir)], asking(`Your task:\n${promptOf(task)}`));
    expect(passes(task, dir)).toBe(passed);
  });

  it("really fails through an edit tool that expands $ patterns, and notices", () => {
    const dir = workspaceOf(task);
    const tools = [shellIn(dir), editorIn(dir, (text, before, after) => text.replace(before, after))];
    expect(converse(suiteScript(tasks, 1, 0), tools, asking(promptOf(task)))).toContain("fails and I cannot see why");
    expect(passes(task, dir)).toBe(false);
  });

  it.each([
    [1, true],
    [2, false],
  ])("tries a refused edit once more: %i refusals", (refusals, passed) => {
    const dir = workspaceOf(task);
    const editor = editorIn(dir, (text, before, after) => text.replace(before, () => after));
    const stubborn = { ...editor, run: (input) => (refusals-- > 0 ? "Error: the file is locked." : editor.run(input)) };
    converse(suiteScript(tasks, 1, 0), [shellIn(dir), stubborn], asking(promptOf(task)));
    expect(passes(task, dir)).toBe(passed);
  });

  it("errs at about its rate, differently from one conversation to the next, and the same for one seed", () => {
    const tools = [{ name: "terminal", parameters: schemaOf("command"), run: () => "" }];
    const mistakes = (seed) => {
      const script = suiteScript(tasks, seed, 0.3);
      const single = tasks.filter(({ name }) => /^(js|py|go|cpp|ts)-/.test(name));
      const work = (ask, prompt, messages = asking(prompt)) => {
        converse(ask, tools, messages);
        return JSON.stringify(messages.map(({ calls }) => calls));
      };
      return single.flatMap(({ prompts: [prompt] }) => {
        const right = work(suiteScript(single, 1, 0), prompt);
        return Array.from({ length: 8 }, () => work(script, prompt) !== right);
      });
    };
    const drawn = mistakes(1);
    expect(drawn.filter(Boolean).length / drawn.length).toBeCloseTo(0.3, 0.7);
    expect(mistakes(1)).toEqual(drawn);
    expect(mistakes(2)).not.toEqual(drawn);
  });

  it("goes on from a conversation that another instance began, with the mistake that it holds", () => {
    const dir = workspaceOf(task);
    const [erring, careful] = [suiteScript(tasks, 1, 1), suiteScript(tasks, 1, 0)];
    const hasEdited = ({ messages }) => JSON.stringify(messages).includes("END_OF_FILE");
    converse(
      (conversation) => (hasEdited(conversation) ? careful : erring)(conversation),
      [shellIn(dir)],
      asking(promptOf(task)),
    );
    expect(textOf(dir, "src/query.js")).toBe(textOf("suite", task, "wrong/src/query.js"));
  });

  it.each([0, 1])("takes up its work after each summary, with %i rounds kept", (kept) => {
    const dir = workspaceOf(task);
    const script = suiteScript(tasks, 1, 0);
    const summarising = (conversation) => {
      const { messages } = conversation;
      const last = messages.at(-1);
      if (last.role === "tool") {
        const notice = { ...last, text: `${last.text}\n\n<notice>Summarise the conversation.</notice>` };
        const { text } = script({ ...conversation, messages: [...messages.slice(0, -1), notice] });
        const newest = kept ? messages.slice(messages.findLastIndex(({ role }) => role === "assistant")) : [];
        messages.splice(0, messages.length, ...asking(`<summary>${text}</summary>\n${promptOf(task)}`), ...newest);
      }
      return script(conversation);
    };
    const editor = editorIn(dir, (text, before, after) => text.replace(before, () => after));
    converse(summarising, [shellIn(dir), editor], asking(promptOf(task)));
    expect(passes(task, dir)).toBe(true);
  });

  it("works through turns that each repeat the earlier prompts", () => {
    const { name, prompts } = tasks.find(({ name }) => name === "turns-todo-dates");
    const dir = workspaceOf(name);
    for (const turn of prompts.keys())
      converse(suiteScript(tasks, 1, 0), [shellIn(dir)], asking(prompts.slice(0, turn + 1).join("\n\n")));
    expect(passes(name, dir)).toBe(true);
  });

  it("handles another suite's odd files and scripts, and answers what it does not know", async () => {
    const odd = { "it's here.txt": "no newline", "dos.txt": "a\r\nb\r\n", "bin/go": "#!/bin/sh\nEND_OF_FILE\n" };
    const suite = scratch({
      "t/task.yml": "prompt: Tidy up.\nverify: 'true'",
      "t/workspace/old.txt": "",
      "t/solution/solve.sh": "mv old.txt new.txt\n",
      ...Object.fromEntries(Object.entries(odd).map(([path, text]) => [`t/solution/${path}`, text])),
    });
    const [script, dir] = [suiteScript(await loadKnownTasks(suite), 1, 0), workspaceOf("t", suite)];
    converse(script, [shellIn(dir)], asking("Tidy up."));
    for (const [path, text] of Object.entries({ ...odd, "new.txt": "" })) expect(textOf(dir, path)).toBe(text);
    expect(converse(script, [], asking("Say OK."))).toBe("OK.");
  });
});

describe("eval-agent", () => {
  async function run(task, model, settings = {}) {
    const called = [];
    const onAnswer = ({ answer }) => called.push(...answer.calls.map(({ name }) => name));
    const provider = await startModel({ suite: "suite", apiKey: "key", mistakeRate: 0, onAnswer });
    const [dir, { url }] = [workspaceOf(task), provider];
    const urls = { OPENAI_BASE_URL: `${url}/v1`, ANTHROPIC_BASE_URL: url, GOOGLE_GEMINI_BASE_URL: url };
    const keys = { OPENAI_API_KEY: "key", ANTHROPIC_API_KEY: "key", GEMINI_API_KEY: "key" };
    const env = { ...cleanEnvironment(), ...urls, ...keys, ...settings, HOME: scratch() };
    const args = [resolve("eval-agent/dist/cli.js"), "run", "--sandboxed", "--model", model, promptOf(task)];
    await execa("node", args, { cwd: dir, env, extendEnv: false, stdin: "ignore" }).finally(provider.close);
    expect(provider.rejections()).toEqual([]);
    return { passed: passes(task, dir), called };
  }

  it.each([
    ["openai/gpt-5.5", "apply_patch"],
    ["anthropic/claude-sonnet-4-6", "replace_string_in_file"],
    ["gemini/gemini-3.5-flash", "search_subagent"],
  ])("solves a task as %s, with %s", async (model, tool) => {
    expect(await run("js-sql-filters", model)).toEqual({ passed: true, called: expect.arrayContaining([tool]) });
  });
});
