// What the other scripts share, and what makes the tables work by keyboard and on paper.
// Names reach the page only as text nodes and attribute values, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function distinct(values) {
  return [...new Set(values)];
}

// An option is a name, or a value and its title. The choice stays if it is still on offer.
function offer(select, options) {
  const chosen = select.value;
  const pairs = options.map((one) => (Array.isArray(one) ? one : [one, one]));
  select.replaceChildren(...pairs.map(([value, title]) => new Option(title, value)));
  if (pairs.some(([value]) => value === chosen)) select.value = chosen;
}

function table(header, rows, labels = 1) {
  const kind = (column) => (column < labels ? "label" : "");
  const heading = (text, column) => html("th", { scope: "col", class: kind(column) }, text);
  const cell = (text, column) =>
    column ? html("td", { class: kind(column) }, text) : html("th", { scope: "row", class: "label" }, text);
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, header.map(heading))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell)))),
  );
}

// A table is one stop for Tab, and the arrow keys move among its links.
function moveByArrows(grid) {
  const links = [...grid.querySelectorAll("a")];
  const steps = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  const stopAt = (chosen) => links.forEach((link) => (link.tabIndex = link === chosen ? 0 : -1));
  stopAt(links[0]);
  grid.addEventListener("focusin", (event) => stopAt(event.target));
  grid.addEventListener("keydown", (event) => {
    if (!steps[event.key] || event.altKey || event.metaKey) return;
    const [down, across] = steps[event.key];
    const from = event.target.closest("th, td");
    let [row, column] = [from.parentElement.rowIndex, from.cellIndex];
    while (grid.rows[(row += down)] && grid.rows[0].cells[(column += across)]) {
      const link = grid.rows[row].cells[column]?.querySelector("a");
      if (link) {
        event.preventDefault();
        return link.focus();
      }
    }
  });
}

document.querySelectorAll("table:has(a)").forEach(moveByArrows);
document.querySelectorAll(".scripted").forEach((part) => (part.hidden = false));

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((fold) => (fold.open = true));
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});
