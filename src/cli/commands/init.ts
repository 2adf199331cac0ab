import { existsSync, lstatSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import type { Command } from "commander";
import { modelSchema } from "../../domain/policy/agent.ts";
import { isWithin, repositoryPathSchema } from "../../domain/policy/paths.ts";
import { POLICY_PATH, policySchema } from "../../domain/policy/policy.ts";
import { findCheckout, workingTree } from "../../git/working-tree.ts";
import {
  type InitChoices,
  policyText,
  SCHEMA_PATH,
  type Starter,
  schemaText,
  starterFor,
} from "../../project/starter-policy.ts";
import { starterTask } from "../../suite/drafts.ts";
import { TASK_FILE } from "../../suite/suite.ts";
import { InputError, orInputError } from "../../util/errors.ts";
import { readYaml } from "../../util/yaml.ts";
import { addTask } from "./suite/folder.ts";

const SUITES = ["suite", "benchgate-suite"];
const FIRST_TASK = "greet";

interface Outcome {
  written: string[];
  kept: string[];
  /** Absent where there was a policy already. */
  agent?: Starter;
}

export function register(program: Command): void {
  program
    .command("init")
    .description("write a policy and a first task for this repository's agent; no file is overwritten")
    .option("--agent <folder>", "the agent's folder (default: the package that looks most like one)")
    .option("--run <command>", "the shell command that starts it (default: its bin)")
    .option("--model <provider/model>", "the model that it calls (default: a guess from its sources)")
    .option("--json", "print one JSON object")
    .action(async (options: InitChoices & { json?: boolean }) => {
      const outcome = await init(options);
      console.log(options.json ? JSON.stringify(outcome, null, 2) : outcomeText(outcome));
    });
}

async function init(choices: InitChoices): Promise<Outcome> {
  const { root } = await findCheckout();
  const kept = [POLICY_PATH, SCHEMA_PATH].filter((path) => lstatSync(join(root, path), { throwIfNoEntry: false }));
  const outcome: Outcome = { written: [], kept };
  const write = (path: string, text: string): Promise<void> =>
    orInputError(`Cannot write ${path}`, async () => {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await writeFile(join(root, path), text, { flag: "wx" });
      outcome.written.push(path);
    });
  if (!kept.includes(POLICY_PATH)) {
    outcome.agent = await starterFor(workingTree(root), checked(choices, root));
    const { suite, hasTasks } = await suiteIn(root, outcome.agent.path);
    const policy = policyText(outcome.agent, suite);
    readYaml(POLICY_PATH, Buffer.from(policy), policySchema);
    if (!hasTasks) await addTask(join(root, suite), FIRST_TASK, starterTask());
    (hasTasks ? kept : outcome.written).push(hasTasks ? suite : `${suite}/${FIRST_TASK}`);
    await write(POLICY_PATH, policy);
  }
  if (!kept.includes(SCHEMA_PATH)) await write(SCHEMA_PATH, schemaText());
  return outcome;
}

function checked(choices: InitChoices, root: string): InitChoices {
  const [problem] = modelSchema.optional().safeParse(choices.model).error?.issues ?? [];
  if (problem) throw new InputError(`--model: ${problem.message}.`);
  if (choices.agent === undefined) return choices;
  const agent = repositoryPathSchema.safeParse(relative(root, resolve(choices.agent)) || ".").data;
  // A folder that only the build makes has no manifest yet to take a command from.
  if (!agent || !(choices.run || existsSync(join(root, agent))))
    throw new InputError(`--agent: this repository has no folder ${choices.agent}. If the build makes it, add --run.`);
  return { ...choices, agent };
}

/** A suite is removed before each build, so a folder that holds something else is never taken for one. */
async function suiteIn(root: string, agentPath: string): Promise<{ suite: string; hasTasks: boolean }> {
  for (const suite of SUITES.filter((name) => !isWithin(name, agentPath))) {
    const tasks = await workingTree(root).read(
      (path) => dirname(dirname(path)) === suite && path.endsWith(`/${TASK_FILE}`),
    );
    if (tasks.length > 0 || !existsSync(join(root, suite))) return { suite, hasTasks: tasks.length > 0 };
  }
  throw new InputError(
    `The folders ${SUITES.join(" and ")} both hold other things. Rename one, to make room for tasks.`,
  );
}

function outcomeText({ written, kept, agent }: Outcome): string {
  const files = [...written.map((path) => `Wrote ${path}`), ...kept.map((path) => `Kept  ${path}`)];
  if (!agent) return files.join("\n");
  return [
    ...files,
    "",
    `Agent  ${agent.path}`,
    `Build  ${agent.build || "nothing to do"}`,
    `Run    ${agent.run}`,
    `Model  ${agent.model ?? "none"}`,
    "",
    "Next:",
    "  1. Check these in the policy. Add to agent.run any flag that the agent needs to work unattended.",
    "  2. Commit the new files, then commit a change to the agent.",
    "  3. benchgate compare --base HEAD~1",
    "  4. Add tasks with `benchgate suite new` or `benchgate suite add`. One task is too few for a sure verdict.",
  ].join("\n");
}
