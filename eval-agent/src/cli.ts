#!/usr/bin/env node
import { parseArgs } from "node:util";
import { messageOf, UsageError } from "./errors.ts";
import {
  type AgentSettings,
  choicesFrom,
  choicesFromEnvironment,
  FLAGS,
  optionsHelp,
  withDefaults,
} from "./settings.ts";

type Main = (settings: AgentSettings, words: string[]) => Promise<number>;

const COMMANDS = new Map<string | undefined, () => Promise<{ main: Main }>>([
  ["run", () => import("./commands/run.ts")],
  ["acp", () => import("./commands/acp.ts")],
  ["tools", () => import("./commands/tools.ts")],
  ["survival", () => import("./commands/survival.ts")],
]);

const USAGE = `Usage:
  eval-agent run [OPTIONS] [PROMPT]   Do one turn here. The prompt may come on standard input.
  eval-agent acp [OPTIONS]            Serve an editor over the Agent Client Protocol.
  eval-agent tools [OPTIONS]          List the tools, whether each is enabled, and why.
  eval-agent survival [wait]          Write a live experiment's survival events that are due.`;

async function main(): Promise<number> {
  const { values, positionals } = readArguments();
  const { help, ...flags } = values;
  const [name, ...words] = positionals;
  if (help) {
    console.log(
      `${USAGE}\n\nEach option is also a variable: --tool-search is EVAL_AGENT_TOOL_SEARCH.\n${optionsHelp()}`,
    );
    return 0;
  }
  const load = COMMANDS.get(name);
  if (!load)
    throw new UsageError(`${name ? `There is no command "${name}".\n` : ""}${USAGE}\nAdd --help for the options.`);
  const choices = { ...choicesFromEnvironment(), ...choicesFrom(flags) };
  const inExperiment = (choices.experiment || choices.events) && name !== "survival";
  const settings = inExperiment ? (await import("./live/experiment.ts")).withVariant(choices) : withDefaults(choices);
  return (await load()).main(settings, words);
}

function readArguments(): { values: Record<string, unknown>; positionals: string[] } {
  try {
    return parseArgs({ allowPositionals: true, options: { ...FLAGS, help: { type: "boolean", short: "h" } } });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

try {
  process.exitCode = await main();
} catch (error) {
  console.error(error instanceof UsageError ? error.message : error);
  process.exitCode = error instanceof UsageError ? 2 : 1;
}
// An extension's timer or a command in the background must not keep the agent alive.
process.stderr.write("", () => process.stdout.write("", () => process.exit()));
