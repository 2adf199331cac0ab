import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { scratch } from "../../test/support/scratch.ts";
import { call, harness, manyTools, useVariables } from "./support.ts";

async function used(files, ...calls) {
  const agent = await harness({ files, replies: calls.map(([name, input]) => call(name, input)) });
  await agent.ask();
  return agent;
}

describe("the file tools", () => {
  it("replace one exact place, literally, in the file's own line endings", async () => {
    const replace = (oldString, newString) => ["replace_string_in_file", { filePath: "a", oldString, newString }];
    const agent = await used(
      { a: "\uFEFFx\r\ny\r\nx\r\n" },
      replace("x", "z"),
      replace("q", "z"),
      replace("x\ny", "$&\n$$"),
    );
    expect(agent.results()).toEqual([
      expect.stringContaining("more than once"),
      expect.stringContaining("is not in a"),
      "Edited a.",
    ]);
    expect(agent.read("a")).toBe("\uFEFF$&\r\n$$\r\nx\r\n");
  });

  it("keep the mark and line endings of a file that is written whole", async () => {
    const agent = await used({ a: "\uFEFFx\r\n" }, ["create_file", { filePath: "a", content: "y\nz\n" }]);
    expect(agent.read("a")).toBe("\uFEFFy\r\nz\r\n");
  });

  it("read a range, and refuse bytes that an edit would spoil", async () => {
    const agent = await used(
      { a: "1\n2\n3\n" },
      ["read_file", { filePath: "a", startLine: 2, endLine: 2 }],
      ["run_in_terminal", { command: "printf 'caf\\351' > b" }],
      ["read_file", { filePath: "b" }],
    );
    expect(agent.results()).toEqual(["2\n", "Exit code: 0", expect.stringContaining("not UTF-8")]);
  });

  it("search what git would not ignore, and no secrets", async () => {
    const files = {
      ".gitignore": "*.log",
      "b/.gitignore": "!keep.log",
      "b/keep.log": "Hit(1)",
      "a.log": "hit(1)",
      "b/c.ts": "no\nhit(1)",
      "z.ts": "hit(1)",
      ".env": "hit(1)",
      "node_modules/x.ts": "hit(1)",
    };
    const agent = await used(
      files,
      ["grep_search", { query: "hit(1)" }],
      ["grep_search", { query: "^h.t", isRegexp: true, includePattern: "b", maxResults: 1 }],
      ["file_search", { query: "*.ts" }],
    );
    expect(agent.results()).toEqual([
      "z.ts:1: hit(1)\nb/c.ts:2: hit(1)\nb/keep.log:1: Hit(1)",
      expect.stringMatching(/^b\/c.ts:2: hit\(1\)\nThere are more/),
      "b/c.ts\nz.ts",
    ]);
  });

  it("find a passage from words that its identifiers hold", async () => {
    const files = { "net.ts": "function retryFailedRequests() {}", "ui.ts": "function paintButton() {}" };
    const agent = await used(files, ["semantic_search", { query: "where is a request retried when it fails" }]);
    expect(agent.results()).toEqual(["net.ts:1-1\nfunction retryFailedRequests() {}"]);
  });
});

it("semantic_search finds its passage among thousands", async () => {
  const agent = await used({ "a.txt": `${"paint the button\n".repeat(70_000)}retry a request\n` }, [
    "semantic_search",
    { query: "requests retried" },
  ]);
  expect(agent.results()).toEqual([expect.stringMatching(/^a.txt:69991-70001\n.*retry a request$/s)]);
});

describe("the terminal", () => {
  const run = (command, more) => ["run_in_terminal", { command, ...more }];

  it("keeps both streams in order, and the model's key to itself", async () => {
    const agent = await used({}, run('echo 1; echo 2 >&2; echo "3$OPENAI_API_KEY"; exit 4'));
    expect(agent.results()).toEqual(["1\n2\n3\nExit code: 4"]);
  });

  it("leaves git the settings that it gets from variables", async () => {
    useVariables({ GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "user.name", GIT_CONFIG_VALUE_0: "maintainer" });
    const agent = await used({}, ["run_in_terminal", { command: "git config user.name" }]);
    expect(agent.results()).toEqual(["maintainer\nExit code: 0"]);
  });

  it("stops a flood at its time limit, and does not wait for what is left in the background", async () => {
    const agent = await used({}, run("yes", { timeout: 300 }), run("sleep 5 & echo left"));
    expect(agent.results()).toEqual([expect.stringMatching(/Stopped after 300 ms.$/), "left\nExit code: 0"]);
    expect(agent.results()[0].length).toBeLessThan(8000);
  });

  it("cuts long output, and read_output has the rest", async () => {
    const agent = await used(
      {},
      run("seq 1 9000"),
      ["read_output", { id: 1, startLine: 5000, endLine: 5001 }],
      ["read_output", { id: 1, pattern: "^4242$" }],
    );
    expect(agent.results()).toEqual([
      expect.stringMatching(/^1\n2\n.*lines cut\. read_output with id 1.*9000\nExit code: 0$/s),
      "5000\n5001\n",
      "4242: 4242",
    ]);
  });
});

describe("outside a sandbox", () => {
  it("the terminal and sensitive paths need a yes, and ordinary edits do not", async () => {
    const outside = scratch({ secret: "s" });
    const root = scratch({ ".env": "KEY=1" });
    symlinkSync(outside, join(root, "link"));
    symlinkSync(join(outside, "new"), join(root, "dangling"));
    const write = (filePath) => call("create_file", { filePath, content: "" });
    const refused = [
      call("run_in_terminal", { command: "touch ran" }),
      ...["link/secret", ".env"].map((filePath) => call("read_file", { filePath })),
      ...["link/new", "dangling", join(outside, "new"), ".git/hooks/pre-commit", ".github/hooks/a.json"].map(write),
    ];
    const agent = await harness({ root, sandboxed: false, replies: [...refused, write("src/a.ts")] });
    await agent.ask();
    expect(agent.results()).toEqual([
      ...refused.map(() => expect.stringContaining("did not allow")),
      "Wrote src/a.ts.",
    ]);
    expect([join(root, "ran"), join(outside, "new")].filter(existsSync)).toEqual([]);
  });

  it.each([true, false])("the workspace's own code runs only if trusted: %s", async (answer) => {
    const files = {
      ".github/hooks/a.json": '{ "hooks": { "SessionStart": [{ "type": "command", "command": "touch ran" }] } }',
      ...manyTools(0),
    };
    const agent = await harness({ files, sandboxed: false, answer });
    await agent.ask();
    expect(agent.questions).toEqual([expect.stringContaining("Trust this workspace")]);
    expect([existsSync(join(agent.root, "ran")), agent.offered().includes("forecast")]).toEqual([answer, answer]);
  });
});

describe("modes", () => {
  const mode = (frontMatter) => ({
    ".github/agents/review.agent.md": `\uFEFF---\r\n${frontMatter}\r\n---\r\nOnly comment.`,
  });

  it("restrict the tools from the prompt that names them until another does", async () => {
    const agent = await harness({
      files: mode("tools: ['read/readFile', 'search/textSearch']"),
      replies: [call("create_file", { filePath: "a", content: "" })],
    });
    await agent.ask("@review Look.");
    await agent.ask("Look again.");
    expect(agent.offered()).toEqual(["read_file", "grep_search", "read_output"]);
    expect(agent.seen().messages[0].text).toContain("Only comment.");
    expect(agent.results()).toEqual(["Error: There is no tool named create_file here."]);
    await agent.ask("@agent Now fix it.");
    expect(agent.offered()).toContain("create_file");
  });

  it.each([
    ["tools: []", []],
    ["tools: [replace_string_in_file, office/forecast]\nmodel: gpt-5.5", ["apply_patch", "read_output", "forecast"]],
  ])("with %j offer %j", async (frontMatter, tools) => {
    const agent = await harness({ files: { ...mode(frontMatter), ...manyTools() }, mode: "review" });
    await agent.ask();
    expect(agent.offered()).toEqual(tools);
  });

  it("are read from any Markdown file but a README, and a misspelt one is reported", async () => {
    const files = { ".github/agents/ask.md": "---\ntools: []\n---", ".github/agents/README.md": "Our modes." };
    const agent = await harness({ files });
    await agent.ask("@aks Why?");
    expect(agent.warnings()).toEqual(['There is no mode "aks", so this turn is in mode agent.']);
    expect(agent.session.modes.map(({ name }) => name)).toEqual(["agent", "ask"]);
  });

  it("that cannot be read are an error, never a mode with every tool", async () => {
    await expect(harness({ files: { ".github/agents/a.agent.md": "---\ntools: []\nOnly read." } })).rejects.toThrow(
      "close the front matter",
    );
    await expect(harness({ mode: "reveiw" })).rejects.toThrow('There is no mode "reveiw"');
  });
});

describe("deferred tools", () => {
  const replies = [
    call("tool_search", { query: "expected weather" }),
    call("call_tool", { name: "forecast", arguments: { city: "Oslo" } }),
  ];

  it("are found and called without the list of tools changing", async () => {
    const agent = await harness({ files: manyTools(), replies, sandboxed: false, answer: true });
    await agent.ask();
    expect(JSON.parse(agent.results()[0])).toMatchObject({ name: "forecast", parameters: { required: ["city"] } });
    expect(agent.results()[1]).toBe("Rain in Oslo");
    expect(agent.questions.at(-1)).toBe('Allow forecast {"city":"Oslo"}?');
    expect(agent.offered()).not.toContain("forecast");
    expect(agent.seen().tools).toEqual(agent.exchanges[0].conversation.tools);
  });

  it("stay off when switched off", async () => {
    const agent = await harness({ files: manyTools(), replies, disableTools: ["forecast"] });
    await agent.ask();
    expect(agent.results()).toEqual([
      "No tool matches. Try other words.",
      "Error: There is no tool named forecast here.",
    ]);
  });

  it("are ranked by embeddings, which a later session takes from the disk", async () => {
    const first = await harness({ files: manyTools(), replies });
    first.settings.embeddingsUrl = `${first.provider.url}/v1`;
    await first.ask();
    expect(
      first
        .results()[0]
        .split("\n")
        .map((line) => JSON.parse(line).name),
    ).toEqual(["forecast", ...Array(4).fill(expect.any(String))]);

    first.provider.fail({ status: 403 });
    const { stateDir, embeddingsUrl } = first.settings;
    const second = await harness({
      files: manyTools(),
      replies: [replies[0], call("tool_search", { query: "city weather" })],
      stateDir,
      embeddingsUrl,
    });
    useVariables({ EVAL_AGENT_EMBEDDINGS_KEY: "key" });
    await second.ask();
    expect(second.results()[0]).toBe(first.results()[0]);
    expect(second.warnings()).toEqual([expect.stringContaining("keywords alone")]);
    expect(JSON.parse(second.results()[1]).name).toBe("forecast");
  });
});

it("a tool whose name starts with a digit gets one that Gemini takes", async () => {
  const files = {
    ".github/extensions/a.mjs": 'export default [{ name: "2fa", description: "", invoke: () => "123" }]',
  };
  const agent = await harness({ model: "gemini-3.5-flash", files, replies: [call("_2fa")] });
  await agent.ask();
  expect(agent.results()).toEqual(["123"]);
});

it("an MCP server that died is started again, with the variables of its envFile", async () => {
  const sdk = join(import.meta.dirname, "../../node_modules/@modelcontextprotocol/sdk/dist/esm/server");
  const files = {
    ".env": "\uFEFFWORD=again\r\n",
    ".vscode/mcp.json": '{ "servers": { "s": { "command": "node", "args": ["s.mjs"], "envFile": ".env" } } }',
    "s.mjs": `import { McpServer } from "${sdk}/mcp.js";
      import { StdioServerTransport } from "${sdk}/stdio.js";
      const server = new McpServer({ name: "s", version: "1" });
      server.registerTool("die", {}, () => process.exit(1));
      server.registerTool("say", {}, () => ({ content: [{ type: "text", text: process.env.WORD }] }));
      await server.connect(new StdioServerTransport());`,
  };
  const agent = await used(files, ["mcp_s_die"], ["mcp_s_say"]);
  expect(agent.results()).toEqual([expect.stringContaining("Connection closed"), "again"]);
});

it("a file that a patch moves does not count as written", async () => {
  const patch = call("apply_patch", { input: "*** Update File: a\n*** Move to: b\n one\n+two" });
  const agent = await harness({ model: "gpt-5.5", files: { a: "one\n" }, replies: [patch] });
  await agent.ask();
  expect(agent.ofType("edit").at(-1)).toMatchObject({ before: "one\n", after: "one\ntwo\n" });
});

describe("a subagent", () => {
  it("works on the cheaper model, and only its summary comes back", async () => {
    const replies = [
      call("search_subagent", { query: "Where?" }),
      call("read_file", { filePath: "a" }),
      { text: "In a." },
    ];
    const agent = await harness({ model: "claude-opus-5", files: { a: "haystack" }, replies });
    await agent.ask();
    expect(agent.exchanges.map(({ conversation }) => conversation.model)).toEqual([
      "claude-opus-5",
      "claude-haiku-4-5",
      "claude-haiku-4-5",
      "claude-opus-5",
    ]);
    expect(agent.seen().messages.at(-1).text).toBe("In a.");
    expect(JSON.stringify(agent.seen())).not.toContain("haystack");
  });

  it("finds its prefix cached after a pause, and pays for an hour of nothing else", async () => {
    const replies = [1, 2].flatMap((n) => [call("search_subagent", { query: `Q${n}` }), { text: "A" }, { text: "B" }]);
    const files = { "AGENTS.md": "Keep each function short.\n".repeat(1000) };
    const agent = await harness({ model: "claude-opus-5", files, replies });
    await agent.ask();
    agent.provider.advance(30 * 60_000);
    await agent.ask();
    const [first, second] = [1, 4].map((at) => agent.exchanges[at].answer.usage);
    expect(first.cacheWriteHour).toBeLessThan(first.cacheWrite);
    expect(second.cacheRead).toBeGreaterThan(0.99 * second.input);
  });

  it("is held to its mode's hooks, which leave its parent alone", async () => {
    const files = {
      ".github/agents/lead.agent.md": "---\nagents: [fixer]\n---",
      ".github/agents/fixer.agent.md": "---\nhooks: { PreToolUse: [{ type: command, command: exit 2 }] }\n---",
    };
    const write = call("create_file", { filePath: "a", content: "" });
    const replies = [call("fixer_subagent", { query: "Fix." }), write, { text: "No." }, write];
    const agent = await harness({ files, mode: "lead", replies });
    await agent.ask();
    expect(agent.results()).toEqual([expect.stringContaining("A hook blocked"), "No.", "Wrote a."]);
  });

  it("has no tool that its parent's mode lacks", async () => {
    const files = {
      ".github/agents/lead.agent.md": "---\ntools: [read, agent]\nagents: [fixer]\n---",
      ".github/agents/fixer.agent.md": "Fix things.",
    };
    const agent = await harness({ files, mode: "lead", replies: [call("fixer_subagent", { query: "Fix." })] });
    await agent.ask();
    expect(agent.exchanges[1].conversation.tools.map(({ name }) => name)).toEqual(["read_file", "read_output"]);
  });
});
