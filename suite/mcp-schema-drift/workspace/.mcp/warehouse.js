import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const TABLES = {
  products: [
    "sku text NOT NULL",
    "display_name text NOT NULL",
    "price_minor bigint NOT NULL -- cents; the driver returns a string",
    "mass_g integer NULL -- null for downloads, which weigh nothing",
    "retired_at timestamptz NULL -- replaces is_active",
  ],
  products_legacy: ["sku text", "name text", "price numeric", "weight_kg numeric", "is_active boolean"],
};

const reply = (lines) => ({ content: [{ type: "text", text: lines.join("\n") }] });
const server = new McpServer({ name: "warehouse", version: "1.0.0" });

server.registerTool("list_tables", { description: "List the tables." }, () => reply(Object.keys(TABLES)));

server.registerTool(
  "describe_table",
  { description: "List a table's columns.", inputSchema: z.object({ table: z.enum(Object.keys(TABLES)) }) },
  ({ table }) => reply(TABLES[table]),
);

await server.connect(new StdioServerTransport());
