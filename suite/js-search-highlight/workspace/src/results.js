import { highlight } from "./highlight.js";

/** A list item for each title that holds every word of the query. */
export function renderResults(titles, query) {
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  return titles
    .filter((title) => terms.every((term) => title.toLowerCase().includes(term)))
    .map((title) => `<li>${highlight(title, terms)}</li>`)
    .join("");
}
