/** Reads the repository, which is the working directory, without following any link out of it. */
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, posix, relative } from "node:path";
import { isWithin } from "../../../domain/policy/paths.ts";

/** The real path of what is at `path`, unless that is nothing or lies outside the repository. */
export function realPathInside(path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const real = realpathSync.native(path);
  const inside = relative(process.cwd(), real);
  return inside.split("/")[0] === ".." || isAbsolute(inside) ? undefined : real;
}

/** Empty for a file that the repository does not have. */
export function textOf(path: string): string {
  const real = realPathInside(path);
  return real && statSync(real).isFile() ? readFileSync(real, "utf8") : "";
}

/** npm installs no links, so a link stands for what it leads to. One that leaves the repository is left out. */
export function filesUnder(dir: string, skip: (path: string) => boolean, followLinks = true): string[] {
  const walk = (folder: string, entered: string[]): string[] =>
    readdirSync(join(dir, folder), { withFileTypes: true }).flatMap((child) => {
      const path = posix.join(folder, child.name);
      if (skip(path)) return [];
      if (child.isDirectory()) return walk(path, entered);
      if (!child.isSymbolicLink() || !followLinks) return child.isFile() ? [path] : [];
      const real = realPathInside(join(dir, path));
      if (!real) console.error(`Left out ${relative(".", join(dir, path))}: it links to nothing in the repository.`);
      if (!real || !statSync(real).isDirectory()) return real && statSync(real).isFile() ? [path] : [];
      const chain = [...entered, realpathSync.native(join(dir, folder))];
      return chain.some((above) => isWithin(real, above)) ? [] : walk(path, chain);
    });
  return walk("", []);
}
