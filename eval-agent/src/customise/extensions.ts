import { Console } from "node:console";
import { basename, extname, relative } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import type { Tool } from "../tools/tool.ts";
import { parseConfig } from "./config-file.ts";
import { externalTool } from "./external-tool.ts";

type Invoke = (input: unknown, context: { workspace: string; signal: AbortSignal }) => unknown;

const moduleSchema = z.object({
  default: z.array(
    z.object({
      name: z.string().min(1),
      description: z.string(),
      inputSchema: z.record(z.string(), z.unknown()).optional(),
      readOnly: z.boolean().optional(),
      invoke: z.custom<Invoke>((value) => typeof value === "function", "make it a function"),
    }),
    "export an array of tools as the default",
  ),
});

export async function loadExtension(root: string, file: string): Promise<Tool[]> {
  // Standard output is only for the model's answer or for ACP, whatever an extension logs.
  globalThis.console = new Console(process.stderr);
  const module = parseConfig(relative(root, file), { ...(await import(pathToFileURL(file).href)) }, moduleSchema);
  return module.default.map(({ invoke, ...declared }) =>
    externalTool(basename(file, extname(file)), "", {
      ...declared,
      async run(input, { signal }) {
        const result = await invoke(input, { workspace: root, signal });
        return typeof result === "string" ? result : (JSON.stringify(result) ?? "");
      },
    }),
  );
}
