for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const key = (row) => row.cells[heading.cellIndex].dataset.sort;
    const compare = heading.classList.contains("number")
      ? (a, b) => a - b
      : new Intl.Collator(undefined, { numeric: true }).compare;
    // Rows with no value stay last, whichever way the column is sorted.
    const order = (a, b) => !key(a) - !key(b) || sign * compare(key(a), key(b));
    for (const row of [...body.rows].sort(order)) body.append(row);
  });
}
