import { chmodSync, existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { applyHunks } from "../patch/apply.ts";
import { type FileChange, parsePatch } from "../patch/parse.ts";
import { isSensitive, type Workspace } from "../workspace/workspace.ts";
import { parameters, type Tool } from "./tool.ts";

export const applyPatch: Tool<{ input: string }> = {
  name: "apply_patch",
  kind: "edit",
  description: `Edit files. All of the patch applies or none. Give enough context to match one place.
*** Begin Patch
*** Update File: path
@@ enclosing function, if needed
 context
-old
+new
*** Add File: path
+line
*** Delete File: path
*** End Patch`,
  parameters: parameters({ input: { type: "string" } }, { explanation: { type: "string" } }),
  sensitive: ({ input }, root) =>
    parsePatch(input).some(
      ({ path, moveTo = path }) => isSensitive(root, path, "write") || isSensitive(root, moveTo, "write"),
    ),
  run({ input }, { workspace }) {
    const changes = parsePatch(input);
    writeAll(workspace, plan(workspace, changes));
    return changes
      .map(({ action, path, moveTo }) => `${DONE[action]} ${path}${moveTo ? ` and moved it to ${moveTo}` : ""}.`)
      .join("\n");
  },
};

const DONE: Record<FileChange["action"], string> = { add: "Wrote", update: "Edited", delete: "Deleted" };

/** A file's text, absent where there is no file, before and after the patch. */
interface PlannedFile {
  before?: string;
  after?: string;
  /** The text and permissions of a file that is moved here. */
  moved?: { text?: string; mode?: number };
}

function plan(workspace: Workspace, changes: FileChange[]): Map<string, PlannedFile> {
  const files = new Map<string, PlannedFile>();
  const entry = (path: string): PlannedFile => {
    const file = resolve(workspace.root, path);
    if (!files.has(file)) {
      const before = existsSync(file) ? workspace.read(path) : undefined;
      files.set(file, { before, after: before });
    }
    return files.get(file) as PlannedFile;
  };
  for (const { action, path, moveTo = path, hunks, content } of changes) {
    const [source, target] = [entry(path), entry(moveTo)];
    const text = source.after;
    if (action !== "add" && text === undefined) throw new Error(`${path} does not exist. Nothing was changed.`);
    if ((action === "add" || source !== target) && target.after)
      throw new Error(`${moveTo} exists already. Nothing was changed.`);
    if (source !== target)
      target.moved = { text, mode: statSync(resolve(workspace.root, path), { throwIfNoEntry: false })?.mode };
    source.after = undefined;
    if (action !== "delete") target.after = action === "add" ? content : applyHunks(path, text as string, hunks);
  }
  return files;
}

/** If a write fails, the files already written are put back. */
function writeAll(workspace: Workspace, files: Map<string, PlannedFile>): void {
  const written: [string, PlannedFile][] = [];
  try {
    for (const [file, planned] of files) {
      if (planned.after === planned.before) continue;
      workspace.write(file, planned.after, planned.moved?.text);
      written.push([file, planned]);
      if (planned.moved?.mode && planned.after !== undefined) chmodSync(file, planned.moved.mode);
    }
  } catch (error) {
    for (const [file, { before }] of written) workspace.write(file, before);
    throw error;
  }
}
