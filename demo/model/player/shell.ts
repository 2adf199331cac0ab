/** Commands that do the work of the tools which an agent lacks. */
import { posix } from "node:path";
import type { FileEntry } from "../../../src/util/files.ts";
import { shellWord } from "../../../src/util/shell.ts";
import { isPlainText } from "./changes.ts";

export function searchCommand(query: string): string {
  return `grep -rnIF --exclude-dir=node_modules --exclude-dir='.?*' -e ${shellWord(query)} . | sort | head -20`;
}

export function writeCommand(file: FileEntry): string {
  const path = shellWord(file.path);
  const prepare = `mkdir -p ${shellWord(posix.dirname(file.path))}`;
  const text = file.content.toString();
  if (file.kind === "symlink") return `${prepare} && ln -sfn ${shellWord(text)} ${path}`;
  const [decode, body] =
    isPlainText(file) && !/^END_OF_FILE$/m.test(text)
      ? ["cat", text]
      : ["base64 -d", `${file.content.toString("base64")}\n`];
  const mode = file.kind === "executable" ? ` && chmod +x ${path}` : "";
  return `${prepare} && ${decode} > ${path} <<'END_OF_FILE'${mode}\n${body}END_OF_FILE`;
}
