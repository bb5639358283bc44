// A click on a heading sorts each block of its table. Blank cells stay last.
const natural = new Intl.Collator("en", { numeric: true });

for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.lastElementChild.cells];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const isText = heading.classList.contains("label");
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : isText;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";

    const key = (row) => row.cells[column].dataset.value ?? row.cells[column].textContent;
    // A label may be a number, such as a swept value, and 0.5 must come after 0.05 and 0.25.
    const order = (a, b) => (Number.isNaN(a - b) ? natural.compare(a, b) : a - b);
    const compare = (a, b) => (ascending ? 1 : -1) * order(a, b);
    for (const body of table.tBodies) {
      const rows = [...body.rows];
      body.append(...rows.sort((a, b) => !key(a) - !key(b) || compare(key(a), key(b))));
    }
  }));
}
