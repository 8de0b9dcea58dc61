"use strict";
// Searches the table of configurations. Only a page of rows is laid out at a time, which keeps a long one quick.
const search = document.getElementById("search");
if (search) {
  const more = document.getElementById("more");
  const rows = [...document.querySelectorAll("#configurations tbody tr")];
  const texts = rows.map((row) => row.textContent.toLowerCase());
  const pageSize = 50;
  let limit = pageSize;
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    let matches = 0;
    rows.forEach((row, index) => {
      row.hidden = !words.every((word) => texts[index].includes(word)) || ++matches > limit;
    });
    document.getElementById("shown").textContent = `${Math.min(matches, limit)} of ${matches}`;
    more.hidden = matches <= limit;
  };
  search.addEventListener("input", () => {
    limit = pageSize;
    update();
  });
  more.addEventListener("click", () => {
    limit += 4 * pageSize;
    update();
  });
  update();
}

// A heading sorts its table, the largest number first, and the other way round when it is pressed again.
for (const button of document.querySelectorAll(".sortable th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const isDescending = heading.ariaSort !== "descending";
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = isDescending ? "descending" : "ascending";
    const compare = (first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      return a.dataset.value ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
    };
    body.append(...[...body.rows].sort((a, b) => (isDescending ? compare(b, a) : compare(a, b))));
  });
}
