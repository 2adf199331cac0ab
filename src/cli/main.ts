#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { InputError } from "../domain/problem.ts";
import { EXIT } from "./exit.ts";

type Register = (program: Command) => void;

/** Each command is loaded only when it is named, so that none pays for another's libraries. */
const COMMANDS: Record<string, () => Promise<{ register: Register }>> = {
  init: () => import("./init.ts"),
  setup: () => import("./setup.ts"),
  doctor: () => import("./doctor.ts"),
  serve: () => import("./serve.ts"),
  worker: () => import("./worker.ts"),
  compare: () => import("./compare.ts"),
  "needs-label": () => import("./needs-label.ts"),
  baseline: () => import("./baseline.ts"),
  judge: () => import("./judge.ts"),
  backtest: () => import("./backtest.ts"),
  experiment: () => import("./experiment.ts"),
  report: () => import("./report.ts"),
  scorecard: () => import("./scorecard.ts"),
  export: () => import("./export.ts"),
  suite: () => import("./suite.ts"),
};

const program = new Command("benchgate")
  .description("Benchmark a change to an AI agent against its base, and block regressions.")
  .version(createRequire(import.meta.url)("../../package.json").version)
  .showHelpAfterError("(add --help for usage)")
  .exitOverride();

try {
  const named = Object.entries(COMMANDS).filter(([name]) => name === process.argv[2]);
  for (const [, load] of named.length > 0 ? named : Object.entries(COMMANDS)) (await load()).register(program);
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.pass : EXIT.badInput;
  else if (error instanceof InputError) {
    console.error(error.message);
    process.exitCode = EXIT.badInput;
  } else {
    console.error(error);
    process.exitCode = EXIT.other;
  }
}
// A command that failed half-way through starting may still hold a timer or a socket.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write("", flushed))),
);
process.exit();
