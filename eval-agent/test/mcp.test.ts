import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { installed } from "../../bench/outside.ts";
import { describeWith } from "../../test/support/needs.ts";
import { scratch } from "../../test/support/scratch.ts";
import { call, harness, useVariables } from "./support.ts";

const config = (servers) => ({ ".vscode/mcp.json": JSON.stringify({ servers }) });

async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

async function serve(server, request, response) {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

it("a server over HTTP gets its headers, and only its read-only tool runs unasked", async () => {
  const url = await listen((request, response) => {
    const server = new McpServer({ name: "tickets", version: "1" });
    const answer = () => ({ content: [{ type: "text", text: request.headers.authorization }] });
    server.registerTool("who.am.i", { annotations: { readOnlyHint: true } }, answer);
    server.registerTool("close", {}, answer);
    return serve(server, request, response);
  });
  useVariables({ TICKET_KEY: "open-sesame" });
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is VS Code's syntax
  const files = config({ tickets: { type: "http", url, headers: { authorization: "${input:ticket-key}" } } });
  const agent = await harness({
    files,
    sandboxed: false,
    trust: true,
    replies: [call("mcp_tickets_who_am_i"), call("mcp_tickets_close")],
  });
  await agent.ask();
  expect(agent.results()).toEqual(["open-sesame", expect.stringContaining("did not allow")]);
});

it("a file with a mistake is named, with the line or the key", async () => {
  const ask = async (text) => (await harness({ files: { ".vscode/mcp.json": text } })).ask();
  await expect(ask('{\n"servers": {\n"a" {}}}')).rejects.toThrow(".vscode/mcp.json:3: this is not JSON");
  await expect(ask('{ "mcpServers": {} }')).rejects.toThrow('calls this "servers"');
  await expect(ask('{ "servers": { "a": {} } }')).rejects.toThrow('servers.a: give it either a "command" or a "url"');
});

describeWith(["a download"], "the MCP project's reference servers", () => {
  let modules;
  beforeAll(async () => {
    modules = await installed(
      ...["everything", "filesystem", "memory"].map((name) => `@modelcontextprotocol/server-${name}@2026.8.31`),
    );
  }, 300_000);
  const fileOf = (name, file) => join(modules, `@modelcontextprotocol/server-${name}/dist`, file);
  const use = (name, input) => call("call_tool", { name, arguments: input });

  it("work over standard input and output", async () => {
    const stdio = (name, ...args) => ({ command: process.execPath, args: [fileOf(name, "index.js"), ...args] });
    const servers = {
      all: stdio("everything"),
      files: stdio("filesystem", "."),
      memory: { ...stdio("memory"), env: { MEMORY_FILE_PATH: join(scratch(), "graph") } },
    };
    const agent = await harness({
      model: "claude-opus-5",
      files: { ...config(servers), "a.txt": "Hello." },
      replies: [
        call("tool_search", { query: "sum of two numbers" }),
        use("mcp_all_get-sum", { a: 2, b: 3 }),
        use("mcp_all_get-sum", { a: "two" }),
        use("mcp_files_read_text_file", { path: "a.txt" }),
        use("mcp_files_read_text_file", { path: "b.txt" }),
        use("mcp_memory_create_entities", { entities: [{ name: "Oslo", entityType: "city", observations: [] }] }),
        use("mcp_all_get-env", {}),
      ],
    });
    await agent.ask();
    const [found, sum, invalid, read, missing, created, variables] = agent.results();
    expect(found).toMatch(/^{"name":"mcp_all_get-sum"/);
    expect([sum, read, created]).toEqual([expect.stringContaining("5"), "Hello.", expect.stringContaining("Oslo")]);
    expect([invalid, missing]).toEqual([
      expect.stringMatching(/^Error: .*"b"/),
      expect.stringMatching(/^Error: .*ENOENT/),
    ]);
    expect(variables).toContain("PATH");
    expect(variables).not.toContain("API_KEY");
  });

  it("work over HTTP", async () => {
    const everything = await import(pathToFileURL(fileOf("everything", "server/index.js")).href);
    const url = await listen((request, response) => serve(everything.createServer().server, request, response));
    const agent = await harness({
      files: config({ all: { url } }),
      toolSearch: false,
      replies: [call("mcp_all_echo", { message: "Hello." })],
    });
    await agent.ask();
    expect(agent.results()).toEqual(["Echo: Hello."]);
  });
});
