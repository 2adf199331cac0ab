import { relative, resolve } from "node:path";
import { isWithin } from "../../../domain/policy/paths.ts";
import { git } from "../../../git/repository.ts";
import { findCheckout } from "../../../git/working-tree.ts";
import { filesUnder } from "../../../suite/attempt.ts";
import { taskFromFix } from "../../../suite/drafts.ts";
import { InputError } from "../../../util/errors.ts";
import type { FileEntry } from "../../../util/files.ts";
import { commitOf } from "../../project.ts";
import { addTask } from "./folder.ts";

export interface AddOptions {
  fromCommit: string;
  repository?: string;
  path?: string;
  prompt?: string;
  tests: string[];
  verify?: string;
  setup?: string;
}

/** Returns the new task's folder. A merge is taken as all that it brought to its first parent. */
export async function addFromCommit(suite: string, name: string | undefined, options: AddOptions): Promise<string> {
  const from = resolve(options.repository ?? ".");
  const { root, git: repository } = await findCheckout(from);
  const commit = await commitOf(repository, options.fromCommit);
  const parent = await repository.resolve(`${commit}^`);
  if (!parent)
    throw new InputError(
      `${options.fromCommit} has no parent here, so there is no "before". In a shallow clone, fetch more.`,
    );

  const project = relative(root, options.path ? resolve(from, options.path) : root) || ".";
  const answers = relative(root, resolve(suite));
  const filesAt = async (sha: string): Promise<FileEntry[]> => {
    const files = await repository.tree(sha).read((path) => isWithin(project, path) && !isWithin(answers, path));
    return project === "." ? files : filesUnder(project, files);
  };
  const [before, after] = [await filesAt(parent), await filesAt(commit)];
  if (after.length === 0) throw new InputError(`${options.fromCommit} has no files under ${project}. Check --path.`);

  const shown = async (format: string): Promise<string> =>
    (await git(root, ["show", "--no-patch", "--no-show-signature", `--format=${format}`, commit])).toString().trim();
  const prompt = options.prompt ?? (await shown("%B")).replace(await shown("%(trailers)"), "").trim();
  const slug = (await shown("%s"))
    .toLowerCase()
    .match(/[a-z\d]{1,15}/g)
    ?.slice(0, 6)
    .join("-");
  return addTask(suite, name ?? slug ?? commit.slice(0, 7), taskFromFix({ ...options, before, after, prompt }));
}
