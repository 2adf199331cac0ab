import {
  chmodSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";

/** Changes one byte in place and sets the file's times back. */
export function flip(file, at = 0) {
  const { atime, mtime } = statSync(file);
  const bytes = readFileSync(file);
  bytes[at] ^= 1;
  writeFileSync(file, bytes, { flag: "r+" });
  utimesSync(file, atime, mtime);
}

/** What can happen to a file's bytes. */
export const BYTE_DAMAGE = {
  deleted: (file) => rmSync(file),
  truncated: (file) => truncateSync(file, Math.floor(statSync(file).size / 2)),
  "changed in place": (file) => flip(file),
};

/** What can happen to a file of a tree. */
export const TREE_DAMAGE = {
  ...BYTE_DAMAGE,
  "given another mode": (file) => chmodSync(file, 0o600),
  "joined by another": (file) => writeFileSync(`${file}.stray`, ""),
};

/** The files under `dir` whose paths end in `ending`. */
export const filesIn = (dir, ending = "") =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((file) => file.endsWith(ending));
