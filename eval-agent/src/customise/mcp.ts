import { resolve } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { CallToolResult, Tool as McpTool } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../errors.ts";
import { IDENTITY } from "../identity.ts";
import type { Tool } from "../tools/tool.ts";
import { externalTool } from "./external-tool.ts";
import { expandVariables, type McpServer } from "./mcp-config.ts";

/** Generous limits, meant only to stop a server that hangs or lists tools without end. `npx` may first download it. */
const START_MS = 60_000;
const CALL_MS = 300_000;
const MAX_TOOLS = 5000;
/** How much of the end of its standard error explains a server that did not start. */
const LOG_CHARACTERS = 500;

/** The tools are listed once and sorted, since a list that changed would break the cached prefix. */
export async function connectMcp(
  name: string,
  server: McpServer,
  root: string,
  signal: AbortSignal,
): Promise<{ tools: Tool[]; close(): Promise<void> }> {
  let client = await start(server, root, signal);
  /** A server that has died is started again by the next call. The call that it died in is not repeated. */
  const running = async (signal: AbortSignal): Promise<Client> => {
    if (!client.transport) client = await start(server, root, signal);
    return client;
  };
  try {
    const listed = client.getServerCapabilities()?.tools ? await listTools(client) : [];
    return { tools: listed.map((tool) => toolOf(running, name, tool)), close: () => client.close() };
  } catch (error) {
    await client.close();
    throw error;
  }
}

async function start(server: McpServer, root: string, signal: AbortSignal): Promise<Client> {
  const client = new Client(IDENTITY);
  let log = "";
  try {
    const transport = await transportOf(expandVariables(server, root), root, (text) => {
      log = (log + text).slice(-LOG_CHARACTERS);
    });
    await client.connect(transport, { timeout: START_MS, signal: AbortSignal.any([signal]) });
    return client;
  } catch (error) {
    await client.close();
    throw new Error(`${messageOf(error)}\n${log}`.trim());
  }
}

async function transportOf(server: McpServer, root: string, onLog: (text: string) => void): Promise<Transport> {
  const { type, command = "", args, env, cwd = ".", url, headers } = server;
  if (url && type === "sse") {
    const { SSEClientTransport } = await import("@modelcontextprotocol/sdk/client/sse.js");
    return new SSEClientTransport(new URL(url), { requestInit: { headers } });
  }
  if (url) {
    const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  }
  const transport = new StdioClientTransport({ command, args, env, cwd: resolve(root, cwd), stderr: "pipe" });
  transport.stderr?.on("data", (chunk) => onLog(String(chunk)));
  return transport;
}

async function listTools(client: Client): Promise<McpTool[]> {
  const tools: McpTool[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.listTools({ cursor }, { timeout: START_MS });
    if (tools.push(...page.tools) > MAX_TOOLS) throw new Error(`It lists over ${MAX_TOOLS} tools.`);
    cursor = page.tools.length > 0 ? page.nextCursor : undefined;
  } while (cursor);
  return tools.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function toolOf(
  running: (signal: AbortSignal) => Promise<Client>,
  server: string,
  { name, description, inputSchema, annotations }: McpTool,
): Tool {
  return externalTool(server, `mcp_${server}_`, {
    name,
    description,
    inputSchema,
    readOnly: annotations?.readOnlyHint,
    async run(input, { signal }) {
      const client = await running(signal);
      // The SDK never removes its listener from a signal, so each call gets one of its own.
      const options = { signal: AbortSignal.any([signal]), timeout: CALL_MS };
      const call = { name, arguments: input as Record<string, unknown> };
      const result = (await client.callTool(call, undefined, options)) as CallToolResult;
      const text = result.content.map(textOf).join("\n") || (JSON.stringify(result.structuredContent) ?? "");
      if (result.isError) throw new Error(text);
      return text;
    },
  });
}

function textOf(block: CallToolResult["content"][number]): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `${block.name}: ${block.uri}`;
  if (block.type === "resource")
    return "text" in block.resource ? block.resource.text : `[binary ${block.resource.uri}]`;
  return `[${block.mimeType}, not shown]`;
}
