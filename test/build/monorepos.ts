/** One small monorepo for each package manager. Each lockfile was written by the manager that it is for. */
import { readFileSync } from "node:fs";
import { asText } from "./support.ts";

const ROOT = { name: "monorepo", private: true, devDependencies: { "is-number": "7.0.0" } };
const WORKSPACES = ["packages/*"];
const CATALOG = "catalog:\n  ms: ^2.1.3\n";

export const MANAGERS = {
  npm: { lockfile: "package-lock.json", packageManager: "npm@10.9.2", core: "^1.0.0", ms: "^2.1.3" },
  pnpm: {
    lockfile: "pnpm-lock.yaml",
    packageManager: "pnpm@10.18.3",
    files: { "pnpm-workspace.yaml": `packages:\n  - packages/*\n${CATALOG}` },
    workspaces: undefined,
  },
  "yarn-classic": { lockfile: "yarn.lock", packageManager: "yarn@1.22.22", core: "^1.0.0", ms: "^2.1.3" },
  "yarn-berry": { lockfile: "yarn.lock", packageManager: "yarn@4.10.3", files: { ".yarnrc.yml": CATALOG } },
  bun: {
    lockfile: "bun.lock",
    packageManager: "bun@1.3.0",
    workspaces: { packages: WORKSPACES, catalog: { ms: "^2.1.3" } },
  },
};

/** The sibling does the work of the task that `init` writes, and has another version of the agent's own dependency. */
export const core = (stranger = "stranger") => `exports.ms = require("ms/package.json").version;
exports.answer = 'export const greet = (name) => "Hello, " + (name.trim() || "${stranger}");';
`;

const CLI = `#!/usr/bin/env node
const core = require("@fixture/core");
if (process.argv[2] === "--versions") console.log(require("ms/package.json").version, core.ms);
else require("node:fs").writeFileSync("greet.mjs", core.answer);
`;

export function monorepo(name) {
  const { lockfile, packageManager, files, core: coreSpec = "workspace:^", ms = "catalog:", ...root } = MANAGERS[name];
  const scripts = { build: "cp -r src dist && echo built with $npm_config_user_agent" };
  return asText({
    "package.json": { ...ROOT, packageManager, workspaces: WORKSPACES, ...root },
    [lockfile]: readFileSync(new URL(`lockfiles/${name}.lock`, import.meta.url), "utf8"),
    ".gitignore": "dist\nnode_modules\n",
    "packages/agent/package.json": {
      name: "@fixture/agent",
      version: "1.0.0",
      bin: { bot: "dist/cli.js" },
      files: ["dist"],
      scripts,
      dependencies: { "@fixture/core": coreSpec, ms },
    },
    "packages/agent/src/cli.js": CLI,
    "packages/core/package.json": {
      name: "@fixture/core",
      version: "1.0.0",
      private: true,
      main: "dist/index.js",
      scripts,
      dependencies: { ms: "2.0.0" },
    },
    "packages/core/src/index.js": core(),
    "packages/site/package.json": { name: "@fixture/site", version: "1.0.0", scripts: { build: "exit 1" } },
    ...files,
  });
}
