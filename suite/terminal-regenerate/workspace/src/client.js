import { readFileSync } from "node:fs";

const catalogue = JSON.parse(readFileSync(new URL("errors.json", import.meta.url), "utf8"));

export function describeFailure(status) {
  return catalogue[status] ?? { name: "Unknown", retryable: false, message: `HTTP ${status}` };
}
