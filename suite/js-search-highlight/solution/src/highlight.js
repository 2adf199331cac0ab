import { escapeHtml } from "./html.js";

/** HTML for `text`, with each of `terms` inside a <mark>. */
export function highlight(text, terms) {
  if (terms.length === 0) return escapeHtml(text);
  const literals = terms
    .toSorted((a, b) => b.length - a.length)
    .map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return text
    .split(new RegExp(`(${literals.join("|")})`, "i"))
    .map((part, index) => (index % 2 === 1 ? `<mark>${escapeHtml(part)}</mark>` : escapeHtml(part)))
    .join("");
}
