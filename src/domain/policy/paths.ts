import { posix } from "node:path";
import { z } from "zod";

/** A relative path that stays inside its root, with no `./` before it or slash after it. The root itself is `.`. */
export const repositoryPathSchema = z
  .string()
  .min(1)
  .overwrite((path) => posix.normalize(path).replace(/(?<=.)\/$/, ""))
  .refine(
    (path) => !posix.isAbsolute(path) && path.split("/")[0] !== "..",
    "use a relative path that does not lead upwards",
  );

export function isWithin(folder: string, path: string): boolean {
  return folder === "." || path === folder || path.startsWith(`${folder}/`);
}
