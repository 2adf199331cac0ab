#!/usr/bin/env node
import { parseArgs } from "node:util";
import { InputError, messageOf } from "./errors.ts";

try {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { model: { type: "string" }, sandboxed: { type: "boolean" } },
  });
  if (positionals[0] !== "run") throw new InputError("Usage: eval-agent run [--model NAME] [PROMPT]");
  const { run } = await import("./commands/run.ts");
  process.exitCode = await run(positionals.slice(1), values.model ?? process.env.BENCHGATE_MODEL);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = error instanceof InputError ? 2 : 1;
}
process.stdout.write("", () => process.exit());
