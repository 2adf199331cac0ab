/** The files of a build, read from its tar. */
import { createHash } from "node:crypto";
import { gather, readTar, type TarEntry } from "../util/archive.ts";

interface ListedFile extends TarEntry {
  /** The hash of its content, or of a link's target. */
  hash: string;
}

export type BuildListing = Map<string, ListedFile>;

export async function listBuild(tarPath: string): Promise<BuildListing> {
  const listing: BuildListing = new Map();
  await readTar(tarPath, (entry) => {
    const hash = createHash("sha256").update(entry.target ?? "");
    return {
      write: (chunk) => hash.update(chunk),
      end: () => listing.set(entry.path, { ...entry, hash: hash.digest("hex") }),
    };
  });
  return listing;
}

/** The paths that only one of two builds has, or that are not the same in both. */
export function differingFiles(one: BuildListing, other: BuildListing): string[] {
  const differs = (path: string): boolean =>
    one.get(path)?.hash !== other.get(path)?.hash || one.get(path)?.kind !== other.get(path)?.kind;
  return [...new Set([...one.keys(), ...other.keys()])].filter(differs).sort();
}

/** Shows `visit` each of `paths` as text, with one character for each byte so that no difference is lost. */
export function readTexts(
  tarPath: string,
  paths: string[],
  visit: (text: string, path: string) => void,
): Promise<void> {
  const wanted = new Set(paths);
  return readTar(tarPath, ({ path }) =>
    wanted.has(path) ? gather((content) => visit(content.toString("latin1"), path)) : undefined,
  );
}
