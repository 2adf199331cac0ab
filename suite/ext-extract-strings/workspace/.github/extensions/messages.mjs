import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The test locale is in capitals, which shows up text that bypasses the catalogue. */
const pseudo = (text) => text.replace(/\{\w+\}|[a-z]/g, (found) => (found.length > 1 ? found : found.toUpperCase()));

export default [
  {
    name: "add_message",
    description: "Add a message to every catalogue. Write a placeholder as {name}.",
    inputSchema: {
      type: "object",
      properties: { key: { type: "string", pattern: "^[a-z]+\\.\\w+$" }, english: { type: "string" } },
      required: ["key", "english"],
    },
    async invoke({ key, english }, { workspace }) {
      for (const [locale, text] of Object.entries({ en: english, pseudo: pseudo(english) })) {
        const file = join(workspace, `locales/${locale}.json`);
        const entries = Object.entries({ ...JSON.parse(readFileSync(file, "utf8")), [key]: text });
        writeFileSync(file, `${JSON.stringify(Object.fromEntries(entries.sort()), null, 2)}\n`);
      }
      return `Added ${key}.`;
    },
  },
];
