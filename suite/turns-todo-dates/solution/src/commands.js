import { createItem, describe } from "./item.js";

/** Runs one command on `items`, and returns the lines to print. `today` is like "2026-03-31". */
export function run(items, [command, ...words], today) {
  if (command === "add") {
    items.push(createItem(words));
    return [`Added on ${today}`];
  }
  if (command === "done") {
    items[Number(words[0]) - 1].done = true;
    return [];
  }
  if (command === "list") return items.map(describe);
  if (command === "overdue") {
    const late = items.filter((item) => !item.done && item.due && item.due < today);
    return late.sort((a, b) => a.due.localeCompare(b.due)).map(describe);
  }
  throw new Error(`Unknown command: ${command}`);
}
