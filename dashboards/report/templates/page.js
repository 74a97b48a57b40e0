"use strict";
const SHOWN = Number(document.body.dataset.rows);

function element(tag, parent, text) {
  const made = parent.appendChild(document.createElement(tag));
  if (text !== undefined) made.textContent = text;
  return made;
}

// Numbers as numbers, then text, and empty cells last in either direction.
function compare(one, other, direction) {
  if (!one || !other) return !one - !other;
  const [a, b] = [parseFloat(one), parseFloat(other)];
  if (isNaN(a) !== isNaN(b)) return isNaN(a) ? 1 : -1;
  return direction * (a - b || one.localeCompare(other));
}

// Every row stays in the page, so that printing has them all.
function makeInteractive(table) {
  const body = table.tBodies[0], holder = table.parentElement;
  let limit = SHOWN, words = [];
  const controls = document.createElement("p");
  controls.className = "controls";
  const filter = element("input", controls), more = element("button", controls);
  Object.assign(filter, { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
  if (body.rows.length > 12) holder.before(controls);

  function update() {
    let count = 0;
    for (const row of body.rows) {
      const text = words.length ? [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase() : "";
      row.hidden = !words.every(word => text.includes(word));
      row.classList.toggle("more", !row.hidden && ++count > limit);
    }
    more.hidden = count <= limit;
    more.textContent = `Show all ${count} rows`;
  }
  filter.oninput = () => { words = filter.value.toLowerCase().split(/\s+/).filter(Boolean); update(); };
  more.onclick = () => { limit = Infinity; update(); };
  for (const heading of table.tHead.rows[0].cells) {
    heading.tabIndex = 0;
    heading.onkeydown = event => event.key === "Enter" && heading.click();
    heading.onclick = () => {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
      heading.ariaSort = direction > 0 ? "ascending" : "descending";
      const keyed = [...body.rows].map(row => [row.cells[heading.cellIndex].textContent.trim(), row]);
      keyed.sort((one, other) => compare(one[0], other[0], direction));
      body.replaceChildren();
      for (const [, row] of keyed) body.append(row);
      update();
    };
  }
  more.hidden = body.rows.length <= limit;
  more.textContent = `Show all ${body.rows.length} rows`;
}

function browseCases(browser) {
  const cases = JSON.parse(browser.querySelector("script").textContent);
  const [first, second] = browser.querySelectorAll("select");
  const rows = [...browser.querySelectorAll("tbody tr")], shown = browser.querySelector(".pictures");

  function subtract() {
    rows.forEach((row, place) => {
      const scores = cases[place].scores;
      const gap = scores[first.selectedIndex] - scores[second.selectedIndex];
      row.lastElementChild.textContent = (gap > 0 ? "+" : "") + Number(gap.toPrecision(4));
    });
  }
  function show(place) {
    rows.forEach((row, other) => row.classList.toggle("chosen", other === place));
    shown.replaceChildren();
    if (!cases[place].pictures.length) element("p", shown, `${cases[place].name} has no pictures in this page.`);
    cases[place].pictures.forEach((pictures, method) => {
      const column = element("div", shown), score = rows[place].cells[method + 1].textContent;
      for (const [name, uri] of Object.entries(pictures)) {
        const figure = element("figure", column);
        element("figcaption", figure, `${first.options[method].text}: ${score} · ${cases[place].name}, ${name}`);
        Object.assign(element("img", figure), { src: uri, alt: name });
      }
    });
  }
  first.onchange = second.onchange = subtract;
  subtract();
  const pictured = cases.findIndex(each => each.pictures.length);
  if (pictured < 0) return;
  rows.forEach((row, place) => { row.onclick = () => show(place); });
  show(pictured);
}

function followAddress(input) {
  input.oninput = () => {
    if (!/^https?:\/\//.test(input.value)) return;
    const start = input.value.split("#")[0];
    for (const link of document.querySelectorAll("a.run")) link.href = start + link.hash;
  };
}

document.querySelectorAll("table.data").forEach(makeInteractive);
document.querySelectorAll(".cases").forEach(browseCases);
document.querySelectorAll("#address").forEach(followAddress);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach(part => { part.open = true; }));
