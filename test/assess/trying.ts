import { afterAll } from "vitest";
import { startProvider } from "../../demo/model/provider/provider.ts";
import { echoScript } from "../../demo/small-agents.ts";
import { benchgate } from "../support/cli.ts";
import { scratch, scratchRepository } from "../support/scratch.ts";

const providers = [];
afterAll(() => Promise.all(providers.splice(0).map((provider) => provider.close())));

export async function echoModel(options = {}) {
  const provider = await startProvider({ apiKey: "sk-test-key", script: echoScript, ...options });
  providers.push(provider);
  return { ...provider, env: { OPENAI_BASE_URL: `${provider.url}/v1`, OPENAI_API_KEY: "sk-test-key" } };
}

/** A repository whose `main` holds `files`, with a branch on top of it for each change that is tried. */
export function project(files, env = {}) {
  const repo = scratchRepository(files);
  const settings = { BENCHGATE_DATA_DIR: scratch(), ...env };
  const run = (args, options = {}) =>
    benchgate(args, { cwd: repo.dir, ...options, env: { ...settings, ...options.env } });
  return {
    ...repo,
    settings,
    run,
    change(changes) {
      repo.git("checkout", "--quiet", "--detach", "main");
      return repo.commit(changes);
    },
    compare: (flags = [], options) =>
      run(["compare", "--base", "main", "--sandbox", "none", "--json", ...flags], options),
  };
}

export const reasonsOf = ({ json }) => json.targets[0].reasons;
