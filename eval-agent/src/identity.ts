/** How the agent names itself to MCP servers and editors. */
export const IDENTITY = { name: "eval-agent", version: "0.1.0" };
