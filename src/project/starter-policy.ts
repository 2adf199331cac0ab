/** A first policy for a repository, from what its manifests and sources say. */
import { posix } from "node:path";
import { Document, isMap, isScalar } from "yaml";
import { z } from "zod";
import { isWithin } from "../domain/policy/paths.ts";
import { POLICY_PATH, policySchema } from "../domain/policy/policy.ts";
import { InputError } from "../util/errors.ts";
import type { FileEntry, Tree } from "../util/files.ts";
import { shellWord } from "../util/shell.ts";
import { binsOf } from "./manifest.ts";
import { defaultBuild } from "./recipe.ts";
import { isManifest, type Package, type Project, packagesIn, readProject } from "./workspaces.ts";

export const SCHEMA_PATH = ".github/benchgate.schema.json";

/** Folders whose code is not the agent's own. */
const NOT_AGENT_CODE =
  /(^|\/)(examples?|fixtures?|__\w+__|tests?|e2e|templates?|docs?|suite|scripts|vendor|\.\w+)(\/|$)/;
const SOURCE = /(\.([cm]?[jt]sx?|sh|py|go|rs)|(^|\/)(package\.json|[^./]+))$/;
const AGENT_WORDS = /\b(agent|assistant|ai|llm|cod(ing|er|ex?)|bot|cli)\b/gi;

/** How code mentions each provider, and the model to suggest for it. The first match wins. */
const MODELS: [RegExp, string][] = [
  [/OPENAI_(API_KEY|BASE_URL)|"(openai|@ai-sdk\/openai|@openai\/[\w-]+)":/, "openai/gpt-5.5"],
  [/ANTHROPIC_(API_KEY|BASE_URL)|"(@ai-sdk\/anthropic|@anthropic-ai\/[\w-]+)":/, "anthropic/claude-sonnet-4-6"],
  [/GEMINI_API_KEY|"(@ai-sdk\/google|@google\/(genai|gemini-cli))":/, "gemini/gemini-3.5-flash"],
];

/** A model's name as a string in code, with a group for each provider. */
const NAMED_MODEL =
  /["'`](?:(?<openai>gpt-\d[\w.-]*)|(?<anthropic>claude-[a-z-]*\d[\w.-]*)|(?<gemini>gemini-\d[\w.-]*))["'`]/g;

/** Enough of a file to find a provider in, without searching all of a large bundle. */
const SEARCHED_BYTES = 1e6;

/** What the user has said, which is then not guessed. */
export interface InitChoices {
  agent?: string;
  run?: string;
  model?: string;
}

export interface Starter {
  path: string;
  run: string;
  /** What runs while the policy names no build command. */
  build: string;
  model?: string;
}

export async function starterFor(tree: Tree, choices: InitChoices): Promise<Starter> {
  const path = choices.agent ?? (await likelyFolder(tree));
  const project = await readProject(tree, path);
  const folders = project ? [project.agent, ...project.siblings].map(({ folder }) => folder) : [path];
  const sources = await tree.read((file) =>
    folders.some(
      (folder) => isWithin(folder, file) && SOURCE.test(file) && !NOT_AGENT_CODE.test(posix.relative(folder, file)),
    ),
  );
  const run = choices.run ?? likelyCommand(path, project, sources);
  const model =
    choices.model ?? likelyModel(sources.map(({ content }) => content.toString("latin1", 0, SEARCHED_BYTES)));
  return { path, run, build: project ? defaultBuild(project) : "", model };
}

/** The gateway refuses every model but the policy's, so the only one that the code names beats a provider's usual one. */
function likelyModel(texts: string[]): string | undefined {
  const usual = MODELS.find(([mark]) => texts.some((text) => mark.test(text)))?.[1];
  const named = texts
    .flatMap((text) => [...text.matchAll(NAMED_MODEL)])
    .flatMap(({ groups = {} }) =>
      Object.entries(groups).filter(([provider, name]) => name && usual?.startsWith(provider)),
    )
    .map((parts) => parts.join("/"));
  return new Set(named).size === 1 ? named[0] : usual;
}

/** The package with a command that most describes itself as an agent. A tie is the user's to settle. */
async function likelyFolder(tree: Tree): Promise<string> {
  const packages = packagesIn(await tree.read((path) => isManifest(path) && !NOT_AGENT_CODE.test(posix.dirname(path))));
  const commands = packages.filter(({ manifest }) => Object.keys(binsOf(manifest)).length > 0);
  const score = ({ folder, manifest: { name = "", description = "", keywords = "" } }: Package): number => {
    const count = (text: unknown): number => new Set(String(text).toLowerCase().match(AGENT_WORDS)).size;
    // A word in the name counts for far more than one in the description.
    return 10 * count([posix.basename(folder), posix.basename(name)]) + count([description, keywords]);
  };
  const candidates = commands.length > 0 ? commands : packages;
  const best = Math.max(...candidates.map(score));
  const [first, ...others] = candidates.filter((each) => score(each) === best).map(({ folder }) => folder);
  if (others.length === 0) return first ?? ".";
  throw new InputError(`Several packages could be the agent: ${[first, ...others].join(", ")}. Name one with --agent.`);
}

function likelyCommand(path: string, project: Project | undefined, sources: FileEntry[]): string {
  const manifest = project?.agent.folder === path ? project.agent.manifest : {};
  const bins = Object.keys(binsOf(manifest));
  const bin = bins.find((name) => name === posix.basename(manifest.name ?? "")) ?? bins[0];
  if (bin) return shellWord(bin);
  const main = /^node ([\w./-]+)$/.exec(manifest.scripts?.start ?? "")?.[1] ?? manifest.main;
  if (typeof main === "string") return `node "$BENCHGATE_AGENT_DIR"/${shellWord(posix.normalize(main))}`;
  const programs = sources.filter(
    (file) =>
      file.kind === "executable" && [".", "bin"].includes(posix.relative(path, posix.dirname(file.path)) || "."),
  );
  if (programs[0] && programs.length === 1) return shellWord(posix.basename(programs[0].path));
  throw new InputError(
    `Nothing in ${path === "." ? "this repository" : path} says how the agent is started. Name its folder with ` +
      "--agent, or give the shell command with --run, in which $BENCHGATE_AGENT_DIR is that folder.",
  );
}

export function policyText({ path, run, build, model }: Starter, suite: string): string {
  const document = new Document({ agent: { path, run }, model, suite });
  const explain = (parent: unknown, key: string, ...lines: string[]): void => {
    const pair = isMap(parent) ? parent.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    if (isScalar(pair?.key)) pair.key.commentBefore = lines.map((line) => ` ${line}`).join("\n");
  };
  explain(
    document.get("agent"),
    "run",
    ...(build ? ["The default build, to uncomment and change if need be:", `build: ${JSON.stringify(build)}`] : []),
    "Starts in a task's workspace with the prompt on standard input, and must finish with no one at the keyboard.",
  );
  explain(document.contents, "model", "The agent finds it in BENCHGATE_MODEL, behind the provider's usual variables.");
  if (!model) explain(document.contents, "suite", "Uncomment if the agent calls a model:", `model: ${MODELS[0]?.[1]}`);
  const schema = posix.relative(posix.dirname(POLICY_PATH), SCHEMA_PATH);
  return `# yaml-language-server: $schema=./${schema}\n${document.toString({ lineWidth: 0 })}`;
}

/** The policy's JSON Schema, in the draft that editors support best. */
export function schemaText(): string {
  const schema = z.toJSONSchema(policySchema, { io: "input", target: "draft-7" });
  return `${JSON.stringify({ title: "Benchgate policy", ...schema }, null, 2)}\n`;
}
