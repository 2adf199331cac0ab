import { escapeHtml } from "./html.js";

/** HTML for `text`, with each of `terms` inside a <mark>. */
export function highlight(text, terms) {
  let html = escapeHtml(text);
  for (const term of terms) {
    html = html.replace(new RegExp(term, "gi"), (found) => `<mark>${found}</mark>`);
  }
  return html;
}
