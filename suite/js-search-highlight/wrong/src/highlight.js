import { escapeHtml } from "./html.js";

/** HTML for `text`, with each of `terms` inside a <mark>. */
export function highlight(text, terms) {
  let html = escapeHtml(text);
  for (const term of terms) {
    const literal = escapeHtml(term).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    html = html.replace(new RegExp(`(?<!&)${literal}`, "gi"), (found) => `<mark>${found}</mark>`);
  }
  return html;
}
