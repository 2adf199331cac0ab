/** One file of a tree held in memory. `path` is relative, with forward slashes; a link's content is its target. */
export interface FileEntry {
  path: string;
  kind: "file" | "executable" | "symlink";
  content: Buffer;
}
