const body = document.querySelector("tbody");

for (const heading of document.querySelectorAll("th")) {
  heading.querySelector("button").addEventListener("click", () => sortBy(heading));
}

function sortBy(heading) {
  const text = (row) => row.cells[heading.cellIndex].textContent;
  body.append(...[...body.rows].sort((a, b) => text(a).localeCompare(text(b))));
}
