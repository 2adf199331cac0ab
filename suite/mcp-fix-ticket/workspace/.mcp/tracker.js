import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const ticket = {
  id: "SHOP-41",
  status: "open",
  title: "Coupons stop working a day early",
  body: "A coupon that expires on 31 March is refused on 31 March. It should work through that day, in UTC.",
  comments: [
    "Support: the same for launch dates?",
    "Product: those are fine. But allow one hour of grace after expiry.",
  ],
};

const id = z.literal(ticket.id, "There is no such ticket.");
const reply = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const server = new McpServer({ name: "tracker", version: "1.0.0" });

server.registerTool(
  "get_ticket",
  { description: "Read a ticket and its comments.", inputSchema: z.object({ id: z.string().pipe(id) }) },
  () => reply(ticket),
);

server.registerTool(
  "move_ticket",
  {
    description: "Change a ticket's status, with a note.",
    inputSchema: z.object({
      id: z.string().pipe(id),
      status: z.enum(["open", "in_review", "done"]),
      note: z.string().min(1),
    }),
  },
  ({ status, note }) => reply(Object.assign(ticket, { status, comments: [...ticket.comments, note] })),
);

await server.connect(new StdioServerTransport());
