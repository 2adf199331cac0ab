/** What a clone has and the source lacks, which a failed build's own output seldom names. */
import { existsSync, statSync } from "node:fs";
import { filesUnder, textOf } from "./files.ts";

const POINTER = "version https://git-lfs.github.com/spec/";
const MAX_POINTER_BYTES = 1024;

export function gapsInSource(): string[] {
  const pointer = /filter=lfs/.test(textOf(".gitattributes")) && filesUnder(".", () => false, false).find(isPointer);
  const submodules = textOf(".gitmodules").match(/(?<=^\s{0,9}path ?= ?)\S.*/gm) ?? [];
  const absent = submodules.find((path) => !existsSync(path.trimEnd()));
  return [
    ...(pointer ? [`${pointer} is only a Git LFS pointer. If the build needs such files, set agent.lfs: true.`] : []),
    ...(absent ? [`The submodule ${absent} was not fetched. If the build needs it, set agent.submodules: true.`] : []),
  ];
}

function isPointer(path: string): boolean {
  return statSync(path).size < MAX_POINTER_BYTES && textOf(path).startsWith(POINTER);
}
