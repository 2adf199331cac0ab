import { toRegExp } from "./glob.js";

export function filesToUpload(paths, ignoreFile) {
  const patterns = ignoreFile
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map(toRegExp);
  return paths.filter((path) => !patterns.some((pattern) => pattern.test(path)));
}
