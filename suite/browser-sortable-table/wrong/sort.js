const body = document.querySelector("tbody");

for (const heading of document.querySelectorAll("th")) {
  heading.querySelector("button").addEventListener("click", () => sortBy(heading));
}

function sortBy(heading) {
  const descending = heading.getAttribute("aria-sort") === "ascending";
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const cell = (row) => row.cells[heading.cellIndex];
  body.append(...[...body.rows].sort((a, b) => compare(cell(a), cell(b)) * (descending ? -1 : 1)));
}

function compare(a, b) {
  return a.dataset.bytes ? a.dataset.bytes - b.dataset.bytes : a.textContent.localeCompare(b.textContent);
}
