/** A suite is a folder with one folder a task. Loose files, and folders that start with `.` or `_`, are not tasks. */
import { posix } from "node:path";
import { digestOf } from "../domain/digest.ts";
import type { FileEntry } from "../domain/files.ts";
import { InputError, type Problem } from "../domain/problem.ts";
import { type Task, type TaskSpec, taskSchema } from "../domain/task.ts";
import { packFiles } from "./archive.ts";
import { HARBOR_FILE, readHarborTask } from "./harbor-task.ts";
import { readYaml } from "./yaml.ts";

export { selectTasks } from "./suite-selection.ts";

export const TASK_FILE = "task.yml";

const MAX_TASKS = 5000;
const MAX_TASK_MB = 256;
const MAX_TASK_FILES = 50_000;

export interface SuiteTask {
  task: Task;
  archive: Buffer;
}

const taskFileSchema = taskSchema
  .refine((file) => (file.prompts ?? [file.prompt]).every((prompt) => prompt?.trim()), {
    error: "has no prompt, or a blank one; add `prompt:`, or `prompts:` with a list of turns",
  })
  .refine((file) => file.prompt === undefined || file.prompts === undefined, {
    path: ["prompts"],
    error: "keep either `prompt` or `prompts`, not both",
  })
  .refine((file) => file.verify?.trim() || file.assertions?.length || file.rubric?.trim(), {
    error: "has no way to verify; add `verify:` with a command that exits 0 on success, or `assertions:`",
  })
  .refine((file) => file.threshold === undefined || file.verify || file.rubric, {
    path: ["threshold"],
    error: "assertions give no score; remove it, or add a `verify` that writes one to $BENCHGATE_SCORE",
  })
  .transform(({ prompt, prompts, ...rest }): TaskSpec => ({ ...rest, prompts: prompts ?? [prompt ?? ""] }));

/**
 * The tasks of the suite at `folder`, in the order of their names. `files` are relative to it.
 * Throws one InputError that holds every problem of every task.
 */
export function readSuite(folder: string, files: FileEntry[]): SuiteTask[] {
  const folders = taskFolders(files);
  const unfit = whyNoSuite(folder, files, folders.size);
  if (unfit) throw new InputError([{ file: folder, message: unfit }]);
  const problems = linkProblems(folder, files);

  const read = [...folders].flatMap(([name, own]) => {
    try {
      return [{ name, own, spec: readTask(posix.join(folder, name), own) }];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(...error.problems);
      return [];
    }
  });
  if (problems.length > 0) throw new InputError(problems);

  return read.map(({ name, own, spec }) => {
    const archive = packFiles(own);
    return { task: { name, digest: digestOf(archive), spec }, archive };
  });
}

/** Each task's files, relative to its own folder, by the task's name. */
export function taskFolders(files: FileEntry[]): Map<string, FileEntry[]> {
  const folders = new Map<string, FileEntry[]>();
  for (const file of files) {
    const slash = file.path.indexOf("/");
    if (slash < 0 || isSetAside(file.path)) continue;
    const name = file.path.slice(0, slash);
    const own = folders.get(name) ?? [];
    own.push({ ...file, path: file.path.slice(slash + 1) });
    folders.set(name, own);
  }
  return new Map([...folders].sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function isTask(files: FileEntry[]): boolean {
  return files.some(({ path }) => path === TASK_FILE || path === HARBOR_FILE);
}

function isSetAside(path: string): boolean {
  return /^[._]/.test(path);
}

function whyNoSuite(folder: string, files: FileEntry[], tasks: number): string | undefined {
  if (isTask(files)) return "is a task, not a suite; name the folder that holds it";
  if (tasks === 0) return `has no tasks; add one as ${posix.join(folder, "<name>", TASK_FILE)}, and commit it`;
  return tasks > MAX_TASKS ? `has ${tasks} tasks, over the limit of ${MAX_TASKS}; split it` : undefined;
}

/** A task holds all its files under its digest. A linked task or part would be missing from the exam, unseen. */
function linkProblems(folder: string, files: FileEntry[]): Problem[] {
  const isPart = (path: string): boolean => /^[^/.]+$|^[^/]+\/(task\.yml|workspace|tests|solution|wrong)$/.test(path);
  return files
    .filter(({ path, kind }) => kind === "symlink" && isPart(path) && !isSetAside(path))
    .map(({ path }) => ({
      file: posix.join(folder, path),
      message: "is a link, and links are not followed; copy it here",
    }));
}

function readTask(folder: string, files: FileEntry[]): TaskSpec {
  const refuse = (message: string): InputError => new InputError([{ file: folder, message }]);
  const bytes = files.reduce((sum, { content }) => sum + content.length, 0);
  if (bytes > MAX_TASK_MB * 2 ** 20 || files.length > MAX_TASK_FILES)
    throw refuse(`is over the limit of ${MAX_TASK_MB} MB or ${MAX_TASK_FILES} files; install large parts in \`setup\``);

  const file = files.find(({ path }) => path === TASK_FILE);
  if (file) return readYaml(posix.join(folder, TASK_FILE), file.content, taskFileSchema);
  if (isTask(files)) return readHarborTask(folder, files);
  throw refuse(`has no ${TASK_FILE}; ${mendForMissingFile(files.map(({ path }) => path))}`);
}

function mendForMissingFile(paths: string[]): string {
  if (paths.includes("run-tests.sh")) return "convert it from Terminal-Bench's first format with `harbor task migrate`";
  const misnamed = paths.find((path) => /^tasks?\.ya?ml$/i.test(path));
  if (misnamed) return `rename ${misnamed} to that`;
  if (paths.some((path) => /^[^/]+\/task\.(yml|toml)$/.test(path)))
    return "tasks cannot be nested, so move those inside it up, and group them with `category`";
  return 'add one, or start the folder\'s name with "_" if it is not a task';
}
