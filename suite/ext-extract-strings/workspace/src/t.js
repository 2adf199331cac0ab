import { readFileSync } from "node:fs";

export function t(locale, key, values = {}) {
  const messages = JSON.parse(readFileSync(new URL(`../locales/${locale}.json`, import.meta.url), "utf8"));
  return messages[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}
