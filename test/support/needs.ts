import { spawnSync } from "node:child_process";
import { describe } from "vitest";

const succeeds = (command, ...args) => spawnSync(command, args, { stdio: "ignore", timeout: 30_000 }).status === 0;

const PROBES = {
  bubblewrap: () => succeeds("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"),
  "a download": () => succeeds("npm", "view", "semver", "version", "--fetch-retries=0", "--prefer-online"),
  go: () => succeeds("go", "version"),
};

const known = new Map();

/** Whether this machine has `need`: a name in PROBES, or a program that answers `--version`. */
export function has(need) {
  if (!known.has(need)) known.set(need, PROBES[need]?.() ?? succeeds(need, "--version"));
  return known.get(need);
}

/** A suite that is skipped by name where something it needs is missing, and fails there under CI=true. */
export function describeWith(needs, name, body) {
  const missing = needs.filter((need) => !has(need));
  if (missing.length === 0) return describe(name, body);
  const title = `${name} (needs ${missing.join(", ")})`;
  if (process.env.CI === "true") throw new Error(title);
  console.warn(`Skipped: ${title}`);
  return describe.skip(title, body);
}
