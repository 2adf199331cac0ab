import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const KINDS = {
  alarm: "a threshold on a metric that pages whoever is on call",
  bucket: "object storage, with its lifecycle rules and encryption",
  cache: "an in-memory store, with its size and eviction policy",
  certificate: "a TLS certificate, with its domains and expiry",
  database: "a managed SQL server, with its backups and replicas",
  function: "serverless code, with its memory and timeout",
  queue: "a message queue, with its visibility timeout and retention",
  schedule: "a recurring job, with its cron expression",
  topic: "a publish and subscribe channel, with its subscribers",
  volume: "a block disk, with its size and snapshots",
};

const RESOURCES = {
  "staging queue": { "invoices-out": { visibilityTimeoutSeconds: 300, retentionDays: 1 } },
  "production queue": {
    "invoices-out": { visibilityTimeoutSeconds: 90, retentionDays: 4 },
    "invoices-out-dead": { visibilityTimeoutSeconds: 600, retentionDays: 14 },
  },
  "production function": { "invoices-out": { timeoutSeconds: 840, memoryMb: 512 } },
};

const server = new McpServer({ name: "cloud", version: "1.0.0" });
const place = z.object({ environment: z.enum(["staging", "production"]).default("staging") });
const named = place.extend({ name: z.string() });

for (const [kind, meaning] of Object.entries(KINDS)) {
  const add = (name, description, inputSchema, answer) =>
    server.registerTool(name, { description: `${description}: ${meaning}.`, inputSchema }, (input) => {
      const value = answer(RESOURCES[`${input.environment} ${kind}`] ?? {}, input.name);
      return { content: [{ type: "text", text: JSON.stringify(value ?? `No such ${kind}.`) }], isError: !value };
    });
  add(`list_${kind}s`, `List the name of each ${kind}`, place, (all) => Object.keys(all));
  add(`describe_${kind}`, `Show the settings of one ${kind}`, named, (all, name) => all[name]);
  add(`delete_${kind}`, `Delete one ${kind} for good`, named, (all, name) => all[name] && delete all[name]);
}

await server.connect(new StdioServerTransport());
