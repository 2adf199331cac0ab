import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const SERVICES = {
  advisories: {
    description: "List the security advisories of a package, with the releases that each covers.",
    packages: {
      "acme-http": ["Header injection in >=2.0.0, <2.4.2", "Open redirect in >=2.4.0, <2.5.0"],
      "acme-yaml": ["Code execution in <5.0.0"],
      "acme-zip": ["Path traversal in <1.10.0"],
    },
  },
  index: {
    description: "List the releases of a package.",
    packages: {
      "acme-http": ["2.3.1", "2.4.0", "2.4.2", "2.5.0 (withdrawn)", "2.5.1", "3.0.0"],
      "acme-yaml": ["4.2.0", "5.1.0", "5.2.0"],
      "acme-zip": ["1.9.0", "1.9.4", "1.10.0", "1.11.0"],
    },
  },
};

const name = process.argv[2];
const { description, packages } = SERVICES[name];
const server = new McpServer({ name, version: "1.0.0" });

server.registerTool("lookup", { description, inputSchema: z.object({ package: z.string() }) }, (input) => ({
  content: [{ type: "text", text: packages[input.package]?.join("\n") ?? "No such package." }],
}));

await server.connect(new StdioServerTransport());
