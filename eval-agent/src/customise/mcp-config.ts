import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { parseEnv } from "node:util";
import * as z from "zod";
import { withoutBom } from "../workspace/text.ts";
import { readJson } from "./config-file.ts";

const textsSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

const serverSchema = z
  .object({
    type: z.enum(["stdio", "http", "sse"]).optional(),
    command: z.string().optional(),
    args: z.array(z.string()).optional(),
    cwd: z.string().optional(),
    env: textsSchema.optional(),
    envFile: z.string().optional(),
    url: z.string().optional(),
    headers: textsSchema.optional(),
  })
  .refine(({ command, url }) => Boolean(command) !== Boolean(url), 'give it either a "command" or a "url"');

const fileSchema = z.object({
  servers: z.record(z.string(), serverSchema).default({}),
  mcpServers: z.never('VS Code calls this "servers"').optional(),
});

export type McpServer = z.infer<typeof serverSchema>;

export function readMcpServers(root: string, file: string): Record<string, McpServer> {
  return readJson(root, file, fileSchema).servers;
}

/** Expands VS Code's variables. Nobody is prompted for `${input:api-key}`: it is read from `API_KEY`. */
export function expandVariables(server: McpServer, root: string): McpServer {
  const known: Record<string, string> = {
    workspaceFolder: root,
    workspaceFolderBasename: basename(root),
    userHome: homedir(),
  };
  const valueFor = (whole: string, kind: string | undefined, name: string): string => {
    if (kind !== "input") return kind ? (process.env[name] ?? "") : (known[name] ?? whole);
    const variable = name.replace(/\W/g, "_").toUpperCase();
    if (!process.env[variable]) throw new Error(`set ${variable} for ${whole}`);
    return process.env[variable];
  };
  const { envFile, ...result }: McpServer = JSON.parse(JSON.stringify(server), (_key, value) =>
    typeof value === "string" ? value.replace(/\$\{(?:(env|input):)?([^}]+)\}/g, valueFor) : value,
  );
  const fromFile = envFile
    ? (parseEnv(withoutBom(readFileSync(resolve(root, envFile), "utf8"))) as Record<string, string>)
    : {};
  return { ...result, env: { ...fromFile, ...result.env } };
}
