/** Real tool schemas to offer the agent: published MCP servers are installed and asked for their lists. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectMcp } from "../eval-agent/src/customise/mcp.ts";
import type { Tool } from "../eval-agent/src/tools/tool.ts";
import { installed } from "./outside.ts";

/** Each lists its tools without an account. The keys only get it past its check at start-up. */
const SERVERS: Record<string, { from: string; bin: string; args?: string[]; keys?: string[] }> = {
  github: { from: "@modelcontextprotocol/server-github@2025.4.8", bin: "mcp-server-github" },
  playwright: {
    from: "@playwright/mcp@0.0.88",
    bin: "playwright-mcp",
    args: ["--caps", "vision,pdf,devtools,network,storage,testing"],
  },
  filesystem: { from: "@modelcontextprotocol/server-filesystem@2026.8.31", bin: "mcp-server-filesystem", args: ["."] },
  memory: { from: "@modelcontextprotocol/server-memory@2026.8.31", bin: "mcp-server-memory" },
  notion: { from: "@notionhq/notion-mcp-server@2.5.2", bin: "notion-mcp-server" },
  slack: {
    from: "@modelcontextprotocol/server-slack@2025.4.25",
    bin: "mcp-server-slack",
    keys: ["SLACK_BOT_TOKEN", "SLACK_TEAM_ID"],
  },
  gitlab: {
    from: "@modelcontextprotocol/server-gitlab@2025.4.25",
    bin: "mcp-server-gitlab",
    keys: ["GITLAB_PERSONAL_ACCESS_TOKEN"],
  },
  maps: {
    from: "@modelcontextprotocol/server-google-maps@0.6.2",
    bin: "mcp-server-google-maps",
    keys: ["GOOGLE_MAPS_API_KEY"],
  },
  everything: { from: "@modelcontextprotocol/server-everything@2026.8.31", bin: "mcp-server-everything" },
  hubspot: { from: "@hubspot/mcp-server@0.4.0", bin: "mcp-hubspot", keys: ["PRIVATE_APP_ACCESS_TOKEN"] },
};

export async function realTools(folder: string): Promise<Tool[]> {
  const modules = await installed(...Object.values(SERVERS).map(({ from }) => from));
  const tools: Tool[] = [];
  for (const [name, { bin, args, keys = [] }] of Object.entries(SERVERS)) {
    const server = {
      command: join(modules, ".bin", bin),
      args,
      env: Object.fromEntries(keys.map((key) => [key, "unused"])),
    };
    const connection = await connectMcp(name, server, folder, new AbortController().signal);
    tools.push(...connection.tools);
    await connection.close();
  }
  return tools;
}

/** Writes the first `count` tools as extension modules, one for each server. Their calls reach no service. */
export function writeCatalogue(folder: string, all: Tool[], count: number): void {
  if (all.length < count) throw new Error(`The servers list only ${all.length} tools.`);
  mkdirSync(folder, { recursive: true });
  for (const source of Object.keys(SERVERS)) {
    const tools = all.slice(0, count).filter(({ origin }) => origin?.source === source);
    const declared = tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters }));
    const module = `export default ${JSON.stringify(declared)}.map((tool) => ({ ...tool, invoke: () => '{"ok":true}' }));`;
    if (tools.length > 0) writeFileSync(join(folder, `${source}.mjs`), module);
  }
}
