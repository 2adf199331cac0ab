import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isText } from "./files.ts";

const MAX_FILE_BYTES = 20_000_000;

/** The folder that the agent works in. Every tool reads and writes through it. */
export interface Workspace {
  root: string;
  read(path: string): string;
  write(path: string, text: string): void;
}

export function openWorkspace(root: string): Workspace {
  return {
    root,
    read(path) {
      const file = resolve(root, path);
      const stats = statSync(file, { throwIfNoEntry: false });
      if (!stats) throw new Error(`${path} does not exist.`);
      if (!stats.isFile()) throw new Error(`${path} is not a file.`);
      if (stats.size > MAX_FILE_BYTES) throw new Error(`${path} is over 20 MB. Use the terminal for it.`);
      const bytes = readFileSync(file);
      if (!isText(bytes)) throw new Error(`${path} is not UTF-8 text. Use the terminal for it.`);
      return bytes.toString();
    },
    write(path, text) {
      const file = resolve(root, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    },
  };
}
