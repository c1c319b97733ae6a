for (const chart of document.querySelectorAll(".chart")) {
  const figure = JSON.parse(chart.nextElementSibling.textContent);
  Plotly.newPlot(chart, figure.data, figure.layout, {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage", "resetScale2d"]],
    toImageButtonOptions: { format: "svg", filename: chart.id },
  });
}

const headings = [...document.querySelectorAll("#trials th")];
headings.forEach((heading, column) => {
  heading.addEventListener("click", () => {
    const direction = heading.ariaSort === "descending" ? 1 : -1;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    const body = document.querySelector("#trials tbody");
    const rows = [...body.rows].sort((first, second) => {
      const [left, right] = [first, second].map((row) => row.cells[column].textContent);
      // Empty cells go last either way.
      if (!left || !right) return !left - !right;
      return direction * (isNaN(left - right) ? left.localeCompare(right) : left - right);
    });
    body.append(...rows);
  });
});
