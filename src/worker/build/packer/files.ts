/** Which of a package's files go into a build. */
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, posix, relative } from "node:path";
import packlist from "npm-packlist";
import { isWithin } from "../../../domain/policy/paths.ts";
import { binsOf } from "../../../project/manifest.ts";
import { LOCKFILES } from "../../../project/workspaces.ts";
import type { Installed } from "./graph.ts";

/** What tools leave behind, often with times in it, and what only installing reads. */
const LEFTOVERS = new Set([".git", ".npmrc", ".turbo", ".yarn", ".DS_Store", "benchgate.yml"]);

/** In any letter case, since the build may be installed where that makes no difference. */
const MADE_BY_BUILD = /^(node_modules(\/|$)|package\.json$|npm-shrinkwrap\.json$)/i;

/** npm would rename one of these on installing, so what was installed would differ from what was benchmarked. */
const IGNORE_FILE = /(^|\/)\.(git|npm)ignore$/;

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

/** All but its `package.json`, which the build rewrites. */
export async function filesOf(each: Installed): Promise<string[]> {
  const files = each.local ? await packedFiles(each) : filesUnder(each.dir, (path) => path === "node_modules");
  return files.filter((path) => !MADE_BY_BUILD.test(path) && !IGNORE_FILE.test(path));
}

/**
 * A package that says what it publishes gets npm's own rules. For one that does not, npm would obey `.gitignore`,
 * and leave out the very files that the build has just made.
 */
async function packedFiles({ dir, manifest }: Installed): Promise<string[]> {
  const leftover = (path: string): boolean =>
    Object.hasOwn(LOCKFILES, path) ||
    path.endsWith(".tsbuildinfo") ||
    path.split("/").some((part) => LEFTOVERS.has(part));
  if (!manifest.files && !existsSync(join(dir, ".npmignore")))
    return filesUnder(dir, (path) => leftover(path) || posix.basename(path) === "node_modules");

  const tidy = (path: unknown): unknown => (typeof path === "string" ? posix.normalize(path) : undefined);
  const bin = Object.values(binsOf(manifest)).map(tidy);
  const rules = { files: manifest.files, main: tidy(manifest.main), browser: tidy(manifest.browser), bin };
  const tree = { path: dir, package: rules, isProjectRoot: true };
  const files = await packlist(tree as unknown as Parameters<typeof packlist>[0]);
  return files.map((path) => posix.normalize(path)).filter((path) => !leftover(path));
}
