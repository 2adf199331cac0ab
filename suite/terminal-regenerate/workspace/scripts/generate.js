// Writes src/errors.json and docs/errors.md from errors.csv. CI runs it with --check.
import { readFileSync, writeFileSync } from "node:fs";

const errors = readFileSync("errors.csv", "utf8")
  .trim()
  .split("\n")
  .slice(1)
  .map((line) => line.split(","))
  .map(([status, name, retryable, message]) => ({ status: Number(status), name, retryable, message }))
  .sort((a, b) => a.status - b.status);

const catalogue = errors.map(({ status, name, retryable, message }) => [
  status,
  { name, retryable: retryable === "yes", message },
]);
const outputs = {
  "src/errors.json": `${JSON.stringify(Object.fromEntries(catalogue), null, 2)}\n`,
  "docs/errors.md": `# Errors\n\n${errors.map((error) => `- ${error.status} ${error.name}: ${error.message}\n`).join("")}`,
};

for (const [path, text] of Object.entries(outputs)) {
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (readFileSync(path, "utf8") !== text) throw new Error(`${path} is stale. Run node scripts/generate.js`);
}
