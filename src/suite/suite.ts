/** A suite is a folder with one folder a task. Loose files, and folders that start with `.` or `_`, are not tasks. */
import { posix } from "node:path";
import type { TaskSelection } from "../domain/policy/policy.ts";
import { type Task, type TaskSpec, taskSchema } from "../domain/task.ts";
import { packFiles } from "../util/archive.ts";
import { digestOf } from "../util/digest.ts";
import { InputError, type Problem } from "../util/errors.ts";
import type { FileEntry } from "../util/files.ts";
import { refuse } from "../util/text.ts";
import { readYaml } from "../util/yaml.ts";
import { HARBOR_FILE, harborLabels, readHarborTask } from "./harbor-task.ts";
import { type Selectable, selectTasks } from "./selection.ts";

export const TASK_FILE = "task.yml";

// A suite is read into memory whole, so these bound it. They are generous choices, not measurements.
const MAX_TASKS = 5000;
const MAX_TASK_MB = 256;
const MAX_TASK_FILES = 50_000;
const TOO_LARGE = `is over the limit of ${MAX_TASK_MB} MB or ${MAX_TASK_FILES} files; install large parts in \`setup\``;

export interface SuiteTask {
  task: Task;
  archive: Buffer;
}

interface ListedTask extends Selectable {
  files: FileEntry[];
  /** Absent if there are problems. */
  spec?: TaskSpec;
  problems: Problem[];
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
    error: "assertions give no score; remove it, or add a `verify` that gives one",
  })
  .refine((file) => !file.scored || file.verify, {
    path: ["scored"],
    error: "is about the score that a `verify` command writes; add one, or remove this",
  })
  .refine((file) => !file.receipt || file.verify, {
    path: ["receipt"],
    error: "only a `verify` command can write a receipt; add one, or remove this",
  })
  .transform(({ prompt, prompts, ...rest }): TaskSpec => ({ ...rest, prompts: prompts ?? [prompt ?? ""] }));

/**
 * The selected tasks of the suite at `folder`, in the order of their names. `files` are relative to it, and `source`
 * is where the selection was written. Throws one InputError that holds every problem of every task that is not left out.
 */
export function readSuite(folder: string, files: FileEntry[], selection?: TaskSelection, source?: string): SuiteTask[] {
  const chosen = selectTasks(listSuite(folder, files), selection, source);
  const problems = chosen.flatMap((listed) => listed.problems);
  if (problems.length > 0) throw new InputError(problems);
  return chosen.flatMap(({ name, files, spec }) => {
    const archive = packFiles(files);
    return spec ? { task: { name, digest: digestOf(archive), spec }, archive } : [];
  });
}

/** Every task of the suite, whether or not it can be run. */
export function listSuite(folder: string, files: FileEntry[]): ListedTask[] {
  const folders = taskFolders(files);
  if (isTask(files)) refuse(folder, "is a task, not a suite; name the folder that holds it");
  if (folders.size === 0)
    refuse(folder, `has no tasks; add one as ${posix.join(folder, "<name>", TASK_FILE)}, and commit it`);
  if (folders.size > MAX_TASKS) refuse(folder, `has ${folders.size} tasks, over the limit of ${MAX_TASKS}; split it`);
  refuseLinks(folder, files, /^[^/._][^/.]*$/);
  return [...folders].map(([name, own]) => {
    try {
      const spec = readTask(posix.join(folder, name), own);
      return { name, files: own, spec, problems: [], labels: spec };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { name, files: own, problems: error.problems, labels: harborLabels(own) };
    }
  });
}

/** Each task's files, relative to its own folder, by the task's name. */
export function taskFolders(files: FileEntry[]): Map<string, FileEntry[]> {
  const folders = new Map<string, FileEntry[]>();
  for (const file of files) {
    const slash = file.path.indexOf("/");
    if (slash < 0 || /^[._]/.test(file.path)) continue;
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

/** Links are not followed, so a linked task or part of one would silently be missing from the exam and its digest. */
function refuseLinks(folder: string, files: FileEntry[], parts: RegExp): void {
  const message = "is a link, and links are not followed; copy it here";
  const links = files.filter(({ path, kind }) => kind === "symlink" && parts.test(path));
  if (links.length > 0) throw new InputError(links.map(({ path }) => ({ file: posix.join(folder, path), message })));
}

function readTask(folder: string, files: FileEntry[]): TaskSpec {
  const bytes = files.reduce((sum, { content }) => sum + content.length, 0);
  if (bytes > MAX_TASK_MB * 2 ** 20 || files.length > MAX_TASK_FILES) refuse(folder, TOO_LARGE);
  refuseLinks(folder, files, /^(task\.(yml|toml)|workspace|environment|tests|solution|wrong)$/);

  const file = files.find(({ path }) => path === TASK_FILE);
  if (file) return markScored(readYaml(posix.join(folder, TASK_FILE), file.content, taskFileSchema), files);
  if (isTask(files)) return readHarborTask(folder, files);
  refuse(folder, `has no ${TASK_FILE}; ${fixForMissingFile(files.map(({ path }) => path))}`);
}

/** A verifier that names the score's variable is taken to write one. With a receipt, no code can hold a score back and pass. */
function markScored(spec: TaskSpec, files: FileEntry[]): TaskSpec {
  if (spec.scored !== undefined || spec.receipt || !spec.verify) return spec;
  const tests = files.filter(({ path }) => path.startsWith("tests/")).map(({ content }) => content);
  return [spec.verify, ...tests].some((text) => text.includes("BENCHGATE_SCORE")) ? { ...spec, scored: true } : spec;
}

function fixForMissingFile(paths: string[]): string {
  if (paths.includes("run-tests.sh")) return "convert it from Terminal-Bench's first format with `harbor task migrate`";
  const misnamed = paths.find((path) => /^tasks?\.ya?ml$/i.test(path));
  if (misnamed) return `rename ${misnamed} to that`;
  if (paths.some((path) => /^[^/]+\/task\.(yml|toml)$/.test(path)))
    return "tasks cannot be nested, so move those inside it up, and group them with `category`";
  return 'add one, or start the folder\'s name with "_" if it is not a task';
}
