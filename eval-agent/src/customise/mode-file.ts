import { basename, relative } from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { messageOf, UsageError } from "../errors.ts";
import { readIfPresent } from "../workspace/files.ts";
import { parseConfig } from "./config-file.ts";
import { hooksSchema } from "./hooks.ts";
import type { Mode } from "./mode.ts";

const namesSchema = z.union(
  [z.array(z.string()), z.string().transform((names) => names.split(/\s*,\s*/))],
  "list names",
);

const frontMatterSchema = z.object({
  description: z.string().optional(),
  name: z.string().optional(),
  tools: namesSchema.optional(),
  agents: namesSchema.optional(),
  model: namesSchema.optional(),
  hooks: hooksSchema.optional(),
});

/** Reads an `.agent.md` file. */
export function readMode(root: string, file: string): Mode {
  const shown = relative(root, file);
  const text = (readIfPresent(file) ?? "").replaceAll("\r\n", "\n").trimStart();
  const [, frontMatter = "", body = text] = /^--- *(\n.*?)?\n--- *(?:\n|$)(.*)$/s.exec(text) ?? [];
  // Read as plain text, an unclosed heading would silently give a restricted mode every tool.
  if (body === text && text.startsWith("---"))
    throw new UsageError(`${shown}: close the front matter with a line of ---.`);
  const { name, description, model, ...rest } = parseConfig(shown, yamlOf(shown, frontMatter), frontMatterSchema);
  const id = basename(file).replace(/(\.agent)?\.md$/i, "");
  return {
    ...rest,
    name: id,
    title: name,
    description: description ?? name ?? id,
    instructions: body.trim(),
    // VS Code also takes its own display names, such as "Claude Opus 5 (copilot)", which no provider knows.
    model: model?.find((entry) => !entry.includes(" ")),
  };
}

function yamlOf(shown: string, text: string): unknown {
  try {
    return parse(text) ?? {};
  } catch (error) {
    throw new UsageError(`${shown}: ${messageOf(error)}`);
  }
}
