/**
 * A commit's `.gitmodules` is a stranger's text, and the token may read other private repositories. So the token goes
 * only to submodules that the default branch lists, and only those may be on another host.
 */
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { CommitError } from "../util/errors.ts";
import { credentialsFor, GitError, type GitRepository, git, openRepository, splitNul } from "./repository.ts";

export interface Submodule {
  path: string;
  commit: string;
  /** As it is written. */
  url: string;
}

const REFUSED = /not our ref|not found|could not read Username|Authentication failed|unadvertised|error: 40[134]/i;

export async function submodulesOf({ dir }: GitRepository, commit: string): Promise<Submodule[]> {
  const links = splitNul(await git(dir, ["ls-tree", "-r", "-z", "--full-tree", commit])).flatMap((line) => {
    const [, id, path] = /^160000 commit (\w+)\t(.+)$/s.exec(line) ?? [];
    return id && path ? [{ path, commit: id }] : [];
  });
  if (links.length === 0) return [];
  const listed = await git(dir, ["config", "-z", "--no-includes", `--blob=${commit}:.gitmodules`, "--list"]).catch(
    () => {
      throw new CommitError("The commit has submodules, but no .gitmodules that git can read.");
    },
  );
  const settings = new Map(splitNul(listed).map((line) => line.split("\n", 2) as [string, string]));
  const paths = [...settings].filter(([key]) => key.endsWith(".path"));
  const urls = new Map(paths.map(([key, path]) => [path, settings.get(key.replace(/path$/, "url"))]));
  return links.map((link) => ({ ...link, url: urls.get(link.path) ?? "" }));
}

export async function submoduleUrls(repository: GitRepository, commit: string): Promise<string[]> {
  const [remote, submodules] = [await repository.remote?.(), await submodulesOf(repository, commit)];
  return remote ? submodules.flatMap(({ url }) => httpUrlOf(url, remote.url)?.href ?? []) : [];
}

/** A repository that holds the submodule's commit: the checkout's own, or else a new clone at `dir`. */
export async function openSubmodule(
  top: GitRepository,
  holder: GitRepository,
  { path, commit, url: written }: Submodule,
  trusted: string[],
  dir: string,
): Promise<GitRepository> {
  if (!top.remote || !holder.remote) return checkedOut(join(holder.dir, path), path, commit);
  const origin = await top.remote();
  const url = httpUrlOf(written, (await holder.remote()).url);
  const [listed, sameHost] = [trusted.includes(url?.href ?? ""), url?.origin === new URL(origin.url).origin];
  if (!url || !(listed || sameHost))
    throw new CommitError(
      `The submodule ${path} must have an https URL on this host, or one that the default branch lists.`,
    );

  const remote = { url: url.href, token: listed && sameHost ? origin.token : "" };
  const env = remote.token ? credentialsFor(remote) : {};
  await mkdir(dir);
  await git(dir, ["init", "--quiet", "--bare", "--template="]);
  const fetch = ["-c", "credential.helper=", "fetch", "--quiet", "--depth=1", "--no-tags", "--", remote.url, commit];
  await git(dir, fetch, { env: { ...env, LC_ALL: "C", GIT_ASKPASS: "" } }).catch((error) => {
    if (!(error instanceof GitError && REFUSED.test(error.message))) throw error;
    throw new CommitError(
      `Commit ${commit.slice(0, 7)} of the submodule ${path} cannot be fetched. Push it. If its repository is private, ` +
        "install the App on it, and list it in the default branch's .gitmodules first.",
    );
  });
  return openRepository(dir, async () => remote);
}

async function checkedOut(dir: string, path: string, commit: string): Promise<GitRepository> {
  const repository = openRepository(dir);
  if (existsSync(join(dir, ".git")) && (await repository.resolve(commit))) return repository;
  throw new CommitError(
    `The submodule ${path} lacks commit ${commit.slice(0, 7)}. Run \`git submodule update --init --recursive\` on that branch.`,
  );
}

/** Takes `../other.git` and `git@host:owner/name` too. Nothing but HTTP is ever fetched. */
function httpUrlOf(written: string, parent: string): URL | undefined {
  const [, host, path] = /^(?:ssh:\/\/)?[\w-]+@([\w.-]+)[:/](.+)$/.exec(written) ?? [];
  const { hostname, origin } = new URL(parent);
  const absolute = host ? `${host === hostname ? origin : `https://${host}`}/${path}` : written;
  const url = URL.parse(absolute, /^\.\.?\//.test(written) ? `${parent}/` : undefined);
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}
