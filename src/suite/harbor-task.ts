/** A task folder in Harbor's format, which is Terminal-Bench's. */
import { posix } from "node:path";
import type { HarborSpec, HarborStep, HarborVerifier, ImageSource } from "../domain/harbor.ts";
import type { TaskSpec } from "../domain/task.ts";
import type { FileEntry } from "../util/files.ts";
import { decodeText, refuse } from "../util/text.ts";
import { type HarborConfig, readHarborConfig, readHarborMetadata, unsupported } from "./harbor-config.ts";

export const HARBOR_FILE = "task.toml";

/** Harbor's default for an agent is no limit at all. An hour is Benchgate's own choice, so that every trial ends. */
const AGENT_TIMEOUT_S = 3600;
/** Harbor's default. */
const VERIFIER_TIMEOUT_S = 600;

const UNSUPPORTED_FILES: [RegExp, string][] = [
  [/^(environment|(steps\/[^/]+\/)?tests)\/docker-compose\.ya?ml$/, "several services"],
  [/^(steps\/[^/]+\/)?trajectory\.json$/, "a task that starts from an earlier conversation"],
];

/** A line of a script that needs the network. */
const DOWNLOADS = /^[^#\n]*\b(apt(-get)? +(-\S+ +)*update|(curl|wget) [^\n]*https:\/\/(?!localhost|127\.))/m;

/** Lines that mark a benchmark's text for those who train models, and are not meant for the agent. */
const CANARY = /^([ \t]*(<!--.*canary.*-->|#.*canary.*)[ \t]*(\n|$))*([ \t]*\n)*/i;

type HarborEnvironment = HarborConfig["environment"];
type StepConfig = Omit<HarborConfig["steps"][number], "name" | "agent"> & { folder: string; timeoutS?: number };

interface TaskFolder {
  /** For a file that is only searched here, and may therefore be in any encoding. */
  script(path: string): string | undefined;
  text(path: string): string | undefined;
  hasFolder(path: string): boolean;
  refuse(path: string, message: string): never;
}

/** `files` are relative to `folder`. Throws an InputError that names what is wrong, or what Benchgate cannot run. */
export function readHarborTask(folder: string, files: FileEntry[]): TaskSpec {
  const contents = new Map(files.map(({ path, content }) => [path, content]));
  const task: TaskFolder = {
    script: (path) => contents.get(path)?.toString(),
    text(path) {
      const bytes = contents.get(path);
      return bytes && decodeText(posix.join(folder, path), bytes).replaceAll("\r\n", "\n");
    },
    hasFolder: (name) => files.some(({ path }) => path.startsWith(`${name}/`)),
    refuse: (path, message) => refuse(posix.join(folder, path), message),
  };
  const config = readHarborConfig(posix.join(folder, HARBOR_FILE), contents.get(HARBOR_FILE) ?? Buffer.alloc(0));
  for (const file of files) checkFile(task, file);
  const harbor = specOf(task, config);
  return {
    prompts: harbor.steps.map((step) => promptOf(task, step)),
    category: config.metadata.category,
    needs: [],
    threshold: 1,
    timeout: harbor.steps.reduce((sum, { timeoutS }) => sum + timeoutS, 0),
    harbor,
  };
}

/** What a policy selects a Harbor task by, even one that cannot be run. */
export function harborLabels(files: FileEntry[]): { category?: string } | undefined {
  const config = files.find(({ path }) => path === HARBOR_FILE);
  return config && readHarborMetadata(config.content);
}

function checkFile(task: TaskFolder, { path, content }: FileEntry): void {
  for (const [pattern, what] of UNSUPPORTED_FILES) if (pattern.test(path)) task.refuse(path, unsupported(what));
  if (/(^|\/)tests\/test\.sh$/.test(path) && content.includes("\r\n"))
    task.refuse(path, "has Windows line endings, which a shell cannot run; save it with LF");
}

function specOf(task: TaskFolder, config: HarborConfig): HarborSpec {
  const { environment, agent } = config;
  const dockerfile = task.script("environment/Dockerfile");
  if (/^\s*ENTRYPOINT\s+(?!\[\s*\])/im.test(dockerfile ?? ""))
    task.refuse("environment/Dockerfile", unsupported("an ENTRYPOINT beside the agent"));
  const steps = stepsOf(config).map(
    (step): HarborStep => ({
      folder: step.folder,
      timeoutS: step.timeoutS ?? agent.timeout_sec ?? AGENT_TIMEOUT_S,
      verifier: verifierOf(task, config, step),
      minRewards: step.min_reward,
    }),
  );
  const scripts = steps.flatMap(({ folder }) => [posix.join(folder, "tests/test.sh"), "tests/test.sh"]);
  return {
    image: taskImageOf(task, environment),
    workdir: environment.workdir,
    upload: dockerfile === undefined && task.hasFolder("environment") ? "environment" : undefined,
    memoryMb: environment.memory_mb ?? environment.memory,
    diskMb: environment.storage_mb ?? environment.storage,
    agent: { user: agent.user, env: environment.env, network: isOnline(agent.network_mode, environment) },
    solutionEnv: config.solution.env,
    steps,
    scoring: config.multi_step_reward_strategy,
    downloader: scripts.find((script) => DOWNLOADS.test(task.script(script) ?? "")),
  };
}

function stepsOf({ steps, verifier }: HarborConfig): StepConfig[] {
  if (steps.length === 0) return [{ folder: ".", verifier, artifacts: [], min_reward: {} }];
  return steps.map((step) => ({ ...step, folder: `steps/${step.name}`, timeoutS: step.agent.timeout_sec }));
}

function promptOf(task: TaskFolder, { folder }: HarborStep): string {
  const path = posix.join(folder, "instruction.md");
  const prompt = task.text(path)?.replace(CANARY, "");
  return prompt?.trim() ? prompt : task.refuse(path, "is missing or empty; write the agent's instruction in it");
}

function isOnline(override: string | undefined, { network_mode, allow_internet }: HarborEnvironment): boolean {
  const mode = override ?? network_mode;
  return mode ? mode === "public" : allow_internet !== false;
}

/** As in Harbor, a prebuilt image wins over a Dockerfile. */
function imageOf(
  task: TaskFolder,
  name: string | undefined,
  folder: string,
  timeoutS: number,
): ImageSource | undefined {
  if (name) return { name };
  return task.script(`${folder}/Dockerfile`) === undefined ? undefined : { folder, timeoutS };
}

function taskImageOf(task: TaskFolder, { docker_image, build_timeout_sec }: HarborEnvironment): ImageSource {
  const image = imageOf(task, docker_image, "environment", build_timeout_sec);
  return image ?? task.refuse("environment/Dockerfile", "is missing; add it, or name an environment.docker_image");
}

/** A step inherits from the task each setting that it leaves out. */
function verifierOf(task: TaskFolder, config: HarborConfig, step: StepConfig): HarborVerifier {
  const levels = [step.verifier, config.verifier];
  const merged = { ...config.verifier, ...step.verifier };
  const mode = levels.map((level) => level.environment_mode ?? (level.environment && "separate")).find(Boolean);
  const isSeparate = mode === "separate";
  const environment = (isSeparate && merged.environment) || config.environment;
  const folders = [posix.join(step.folder, "tests"), "tests"];
  const images = folders.map((folder, i) =>
    imageOf(task, levels[i]?.environment?.docker_image, folder, environment.build_timeout_sec),
  );
  const bundled = isSeparate ? images.find(Boolean) : undefined;
  if (!bundled && folders.every((folder) => task.script(`${folder}/test.sh`) === undefined))
    task.refuse(`${folders[0]}/test.sh`, "is missing; add a script that writes /logs/verifier/reward.txt");
  const artifacts = ["/logs/artifacts", ...[...config.artifacts, ...step.artifacts].map(({ source }) => source)];
  return {
    user: merged.user,
    env: { ...environment.env, ...config.verifier.env, ...step.verifier.env },
    network: isOnline(merged.network_mode, environment),
    timeoutS: merged.timeout_sec ?? VERIFIER_TIMEOUT_S,
    tests: bundled ? [] : [...new Set(folders.toReversed())].filter(task.hasFolder),
    ...(isSeparate && {
      separate: {
        image: bundled ?? taskImageOf(task, config.environment),
        workdir: environment.workdir,
        artifacts: [...new Set(artifacts)],
      },
    }),
  };
}
