/** Where an agent stands in its repository: its package, its workspace siblings and its lockfile. */
import { posix } from "node:path";
import picomatch from "picomatch";
import { z } from "zod";
import { isWithin } from "../domain/policy/paths.ts";
import { InputError } from "../util/errors.ts";
import type { FileEntry, Tree } from "../util/files.ts";
import { readYaml } from "../util/yaml.ts";
import { type Manifest, readManifest } from "./manifest.ts";

/** Where a folder has several, and names no package manager, the first counts. */
export const LOCKFILES = {
  "pnpm-lock.yaml": "pnpm",
  "bun.lock": "bun",
  "bun.lockb": "bun",
  "yarn.lock": "yarn",
  "npm-shrinkwrap.json": "npm",
  "package-lock.json": "npm",
} as const;

const PNPM_WORKSPACE = "pnpm-workspace.yaml";
const MANIFESTS = ["package.json", PNPM_WORKSPACE, ...Object.keys(LOCKFILES)];

export interface Package {
  folder: string;
  manifest: Manifest;
}

export interface Project {
  /** The package that is the agent, or whose build produces it. */
  agent: Package;
  /** Where dependencies are installed. */
  root: Package;
  /** The root's workspaces. */
  members: Package[];
  /** All that the agent needs to run or to build, each after those that it needs. */
  siblings: Package[];
  lockfile?: FileEntry;
}

export function isManifest(path: string): boolean {
  return MANIFESTS.includes(posix.basename(path)) && !path.split("/").includes("node_modules");
}

/** A manifest that cannot be read, such as a template's or a test's, makes no package. */
export function packagesIn(files: FileEntry[]): Package[] {
  return files
    .filter(({ path }) => posix.basename(path) === "package.json")
    .flatMap(
      ({ path, content }) =>
        orNone(() => ({ folder: posix.dirname(path), manifest: readManifest(path, content) })) ?? [],
    );
}

function orNone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** Nothing if the agent is a folder of plain files, with no `package.json` of its own. */
export async function readProject(tree: Tree, agentPath: string): Promise<Project | undefined> {
  // If nothing is committed at `agentPath`, the build makes it, and the package above it is the one to build.
  let committed = false;
  const files = await tree.read((path) => {
    committed ||= isWithin(agentPath, path) && !posix.basename(path).startsWith(".git");
    return isManifest(path);
  });
  const byPath = new Map(files.map((file) => [file.path, file]));
  const packages = packagesIn(files);
  const holders = packages
    .filter(({ folder }) => isWithin(folder, agentPath))
    .sort((a, b) => depthOf(b.folder) - depthOf(a.folder));
  const [agent] = holders;
  if (!agent || (committed && agent.folder !== agentPath)) return undefined;

  const root = holders.find((holder) => memberTest(holder, byPath)(agent)) ?? agent;
  const members = packages.filter(memberTest(root, byPath));
  const lockfiles = Object.entries(LOCKFILES).flatMap(([name, manager]) => {
    const file = byPath.get(posix.join(root.folder, name));
    return file ? [{ file, named: root.manifest.packageManager?.startsWith(`${manager}@`) }] : [];
  });
  const lockfile = (lockfiles.find(({ named }) => named) ?? lockfiles[0])?.file;
  return { agent, root, members, siblings: siblingsOf(agent, members, packages), lockfile };
}

function depthOf(folder: string): number {
  return folder === "." ? 0 : folder.split("/").length;
}

function memberTest(root: Package, files: Map<string, FileEntry>): (other: Package) => boolean {
  const pnpm = files.get(posix.join(root.folder, PNPM_WORKSPACE));
  const listed = pnpm && orNone(() => readYaml(pnpm.path, pnpm.content, z.object({ packages: z.array(z.string()) })));
  const patterns = listed?.packages ?? root.manifest.workspaces ?? [];
  const tidy = (pattern: string): string => posix.join(pattern.replace(/^!/, ""), ".");
  const ignore = patterns.filter((pattern) => pattern.startsWith("!")).map(tidy);
  const matches = picomatch(patterns.filter((pattern) => !pattern.startsWith("!")).map(tidy), { ignore });
  return ({ folder }) => folder !== root.folder && matches(posix.relative(root.folder, folder));
}

function siblingsOf(agent: Package, members: Package[], packages: Package[]): Package[] {
  const byName = new Map(members.map((member) => [member.manifest.name, member]));
  const byFolder = new Map(packages.map((each) => [each.folder, each]));
  const seen = new Set([agent]);
  const visit = ({ folder, manifest }: Package): Package[] => {
    const { peerDependencies, devDependencies, optionalDependencies, dependencies } = manifest;
    const wanted = { ...peerDependencies, ...devDependencies, ...optionalDependencies, ...dependencies };
    return Object.entries(wanted).flatMap(([name, spec]) => {
      const path = /^(?:file:|link:|portal:|(?:workspace:)?(?=\.\.?\/))(.+)/.exec(spec)?.[1];
      const alias = /^workspace:(.+)@[^@]*$/.exec(spec)?.[1];
      const sibling = path ? byFolder.get(posix.join(folder, path, ".")) : byName.get(alias ?? name);
      if (!sibling || seen.has(sibling)) return [];
      seen.add(sibling);
      return [...visit(sibling), sibling];
    });
  };
  return visit(agent);
}
