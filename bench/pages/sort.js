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
    const compare = (a, b) => (ascending ? 1 : -1) * (isText ? natural.compare(a, b) : a - b);
    for (const body of table.tBodies) {
      const rows = [...body.rows];
      body.append(...rows.sort((a, b) => !key(a) - !key(b) || compare(key(a), key(b))));
    }
  }));
}
