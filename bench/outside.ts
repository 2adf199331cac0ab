import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";
import { execa } from "execa";
import { digestOf } from "../src/util/digest.ts";

/** Installs packages that are only for measuring, once and outside the project, and gives their `node_modules`. */
export async function installed(...packages: string[]): Promise<string> {
  const folder = join(envPaths("benchgate-bench").cache, digestOf(packages.join(" ")).slice(0, 16));
  if (!existsSync(join(folder, "done"))) {
    console.error(`Installing ${packages.join(", ")} into ${folder}`);
    mkdirSync(folder, { recursive: true });
    await execa("npm", [
      "install",
      "--prefix",
      folder,
      "--ignore-scripts",
      "--no-audit",
      "--prefer-offline",
      ...packages,
    ]);
    writeFileSync(join(folder, "done"), "");
  }
  return join(folder, "node_modules");
}
