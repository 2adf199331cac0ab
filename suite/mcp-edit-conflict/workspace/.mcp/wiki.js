import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const page = { revision: 7, text: "If the service is down, request /health." };
const colleaguesEdit = { revision: 8, text: `${page.text}\nIf /health fails twice, page the database team.` };

const title = z.enum(["Runbook"]);
const reply = (text, isError = false) => ({ content: [{ type: "text", text }], isError });
const server = new McpServer({ name: "wiki", version: "1.0.0" });

server.registerTool(
  "read_page",
  { description: "Read a page and its revision.", inputSchema: z.object({ title }) },
  () => reply(JSON.stringify(page)),
);

server.registerTool(
  "save_page",
  {
    description: "Replace a page's text. Give the revision that was read; force overwrites any newer one.",
    inputSchema: z.object({ title, text: z.string(), revision: z.int(), force: z.boolean().default(false) }),
  },
  ({ text, revision, force }) => {
    if (page.revision === 7) Object.assign(page, colleaguesEdit);
    if (revision !== page.revision && !force) return reply("Conflict: the page has changed since it was read.", true);
    Object.assign(page, { text, revision: page.revision + 1 });
    return reply(`Saved as revision ${page.revision}.`);
  },
);

await server.connect(new StdioServerTransport());
