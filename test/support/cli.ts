import { execa } from "execa";
import { CLI, cleanEnvironment } from "../../demo/process.ts";

/** Runs the built command. `json` is what it printed, where it was asked for that. */
export async function benchgate(args, { cwd, env = {}, ...options } = {}) {
  const environment = { ...cleanEnvironment(), ...env };
  const ran = await execa("node", [CLI, ...args], {
    cwd,
    env: environment,
    extendEnv: false,
    reject: false,
    ...options,
  });
  return { ...ran, json: args.includes("--json") && ran.stdout ? JSON.parse(ran.stdout) : undefined };
}
