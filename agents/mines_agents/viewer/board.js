// Draws a board as SVG. It knows the cells' codes, and nothing of the rules.
const UNOPENED = 0, FLAG = 10, HIT_MINE = 11, SHOWN_MINE = 12;

function add(parent, tag, attributes = {}, text = "") {
  const isDrawn = tag === "svg" || parent instanceof SVGElement;
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

// A shadow root keeps our styles in, and the page's out. The attributes keep JupyterLab's shortcuts and menu away.
function newPanel(parent, look, keys) {
  const host = add(parent, "div", { "data-lm-suppress-shortcuts": "true", "data-jp-suppress-context-menu": "" });
  const root = host.attachShadow({ mode: "open" });
  add(root, "style", {}, look.style);
  const panel = add(root, "div", { class: "panel", tabindex: 0 });
  panel.style.maxWidth = `${Math.max(34 * look.width, 520)}px`;
  panel.addEventListener("keydown", (event) => {
    const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const isForButton = event.target.tagName === "BUTTON" && [" ", "Enter"].includes(event.key);
    if (!action || isForButton || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  });
  return panel;
}

function addButton(parent, text, title, action) {
  const button = add(parent, "button", { type: "button", title }, text);
  button.addEventListener("click", action);
  return button;
}

function percent(share) {
  if (share === 0 || share === 1) return `${100 * share}`;
  return share < 0.005 ? "<1" : share >= 0.995 ? ">99" : `${Math.round(100 * share)}`;
}

function drawCell(group, look, code, share) {
  const isClosed = code === UNOPENED || code === FLAG;
  const tile = add(group, "rect", { x: 1, y: 1, width: 30, height: 30, rx: 3 });
  tile.setAttribute("class", code === HIT_MINE ? "hit" : isClosed || code === SHOWN_MINE ? "closed" : "open");
  if (isClosed && share !== null) {
    const [paper, ink] = look.heat[Math.round(100 * share)];
    tile.style.fill = paper;
    if (code === UNOPENED) add(group, "text", { x: 16, y: 17, class: "share", fill: ink }, percent(share));
  }
  if (code === FLAG) {
    add(group, "path", { d: "M18 7v17M11 24h12", class: "pole" });
    add(group, "path", { d: "M19 6v12l-12-6z", class: "flag" });
  } else if (code >= HIT_MINE) {
    add(group, "path", { d: "M16 5v22M5 16h22M8.5 8.5l15 15M23.5 8.5l-15 15", class: "pole" });
    add(group, "circle", { cx: 16, cy: 16, r: 7.5, class: "mine" });
    add(group, "circle", { cx: 13.5, cy: 13.5, r: 2, fill: "white" });
  } else if (code > 1) {
    add(group, "text", { x: 16, y: 17, class: "number", fill: look.numbers[code - 1] }, code - 1);
  }
}

// Returns the SVG, and a function that draws codes, shares (or null) and marks, such as {chosen: cell}.
function newBoard(parent, look) {
  const svg = add(parent, "svg", { viewBox: `-2 -2 ${32 * look.width + 4} ${32 * look.height + 4}`, role: "img" });
  svg.setAttribute("aria-label", `A Minesweeper board of ${look.width} columns and ${look.height} rows`);
  svg.style.maxWidth = `${34 * look.width}px`;
  const place = (cell) => `translate(${32 * (cell % look.width)} ${32 * Math.floor(cell / look.width)})`;
  const groups = Array.from({ length: look.width * look.height }, (_, cell) =>
    add(svg, "g", { transform: place(cell), "data-cell": cell }));
  const overlay = add(svg, "g", { class: "marks" });

  function draw(codes, shares, marks) {
    groups.forEach((group, cell) => {
      const share = shares?.[cell] ?? null, shown = `${codes[cell]} ${share}`;
      if (group.dataset.shown === shown) return;
      group.dataset.shown = shown;
      group.replaceChildren();
      drawCell(group, look, codes[cell], share);
    });
    overlay.replaceChildren();
    for (const [name, cell] of Object.entries(marks)) {
      if (cell === null) continue;
      const mark = add(overlay, "g", { transform: place(cell), class: name });
      for (const layer of ["halo", "line"]) add(mark, "rect", { width: 32, height: 32, rx: name === "safest" ? 16 : 4, class: layer });
    }
  }
  return { svg, draw };
}
