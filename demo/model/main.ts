/** Starts the scripted model from a shell: `npx tsx demo/model/main.ts --suite suite`. */
import { Command } from "commander";
import { InputError } from "../../src/util/errors.ts";
import { type ModelOptions, startModel, variablesFor } from "./model.ts";
import { upTo } from "./options.ts";

const command = new Command()
  .description("Serve a scripted model that solves a suite's tasks, and print the variables that point at it.")
  .option("--suite <folder>", "the tasks that it knows", "suite")
  .option("--seed <n>", "the seed of its mistakes", upTo(2 ** 32))
  .option("--mistake-rate <share>", "how often it follows wrong/ (default: 0.1)", upTo(1))
  .option("--api-key <key>", "the key that it accepts", "scripted-key")
  .option("--port <n>", "the port on 127.0.0.1 (default: any)", upTo(65_535))
  .option("--fail <status>", "answer every request with this status, such as 429 or 503", upTo(599))
  .parse();
const { fail, ...options } = command.opts<ModelOptions & { apiKey: string; fail?: number }>();

const model = await startModel(options).catch((error) => {
  if (error instanceof InputError || error.syscall) return command.error(error.message, { exitCode: 2 });
  throw error;
});
if (fail) model.fail({ status: fail });
for (const [name, value] of Object.entries(variablesFor(model, options.apiKey))) console.log(`export ${name}=${value}`);

for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, async () => {
    console.error(JSON.stringify(model.totals()));
    await model.close();
  });
