/** Starts the scripted model from a shell: `npx tsx demo/model/main.ts --suite suite`. */
import { Command, InvalidArgumentError } from "commander";
import { InputError } from "../../src/util/errors.ts";
import { type ModelOptions, startModel } from "./model.ts";

const upTo =
  (most: number) =>
  (text: string): number => {
    if (Number(text) >= 0 && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a number from 0 to ${most}.`);
  };

const command = new Command()
  .description("Serve a scripted model that solves a suite's tasks, and print the variables that point at it.")
  .option("--suite <folder>", "the tasks that it knows", "suite")
  .option("--seed <n>", "the seed of its mistakes", upTo(2 ** 32))
  .option("--mistake-rate <share>", "how often it follows wrong/ (default: 0.1)", upTo(1))
  .option("--api-key <key>", "the key that it accepts", "scripted-key")
  .option("--port <n>", "the port on 127.0.0.1 (default: any)", upTo(65_535))
  .option("--fail <status>", "answer every request with this status, such as 429 or 503", upTo(599))
  .parse();
const { fail, ...options } = command.opts<ModelOptions & { fail?: number }>();

const model = await startModel(options).catch((error) => {
  if (error instanceof InputError || error.syscall) return command.error(error.message, { exitCode: 2 });
  throw error;
});
if (fail) model.fail({ status: fail });
console.log(`export OPENAI_BASE_URL=${model.url}/v1 OPENAI_API_KEY=${options.apiKey}`);
console.log(`export ANTHROPIC_BASE_URL=${model.url} ANTHROPIC_API_KEY=${options.apiKey}`);
console.log(`export GOOGLE_GEMINI_BASE_URL=${model.url} GEMINI_API_KEY=${options.apiKey}`);

for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, async () => {
    console.error(JSON.stringify(model.totals()));
    await model.close();
  });
