import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const PAGE = 10;

const entries = Array.from({ length: 60 }, (_, minute) => ({
  time: `02:${String(minute).padStart(2, "0")}`,
  route: minute % 5 === 0 ? "/login" : minute < 20 ? "/search" : "/checkout",
  status: [502, 200, 500, 404, 200, 200, 503][minute % 7],
}));

const server = new McpServer({ name: "logs", version: "1.0.0" });

server.registerTool(
  "search_logs",
  {
    description: "List last night's requests, oldest first, a page at a time.",
    inputSchema: z.object({ minStatus: z.int().default(0), cursor: z.string().optional() }),
  },
  ({ minStatus, cursor = "0" }) => {
    const found = entries.filter(({ status }) => status >= minStatus);
    const end = Number(cursor) + PAGE;
    const page = { entries: found.slice(end - PAGE, end), nextCursor: end < found.length ? String(end) : null };
    return { content: [{ type: "text", text: JSON.stringify(page) }] };
  },
);

await server.connect(new StdioServerTransport());
