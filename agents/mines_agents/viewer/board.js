// Draws a board as SVG. It knows the cells' codes, and nothing of the rules.
const UNOPENED = 0, FLAG = 10, HIT_MINE = 11, SHOWN_MINE = 12, WRONG_FLAG = 13;
// A cell is 32 units wide, and the labels take 22. A smaller cell than 24 pixels has numbers that nobody can read.
const MARGIN = 22, FEWEST_PIXELS = 24, MOST_PIXELS = 34;

function add(parent, tag, attributes = {}, text = "") {
  const isDrawn = tag === "svg" || parent instanceof SVGElement;
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

// A shadow root keeps our styles in, and the page's out. The attribute keeps JupyterLab's menu away.
function newPanel(parent, look, keys) {
  const host = add(parent, "div", { "data-jp-suppress-context-menu": "" });
  host.style.contain = "inline-size"; // So that a wide board scrolls, and does not widen the page.
  const root = host.attachShadow({ mode: "open" });
  add(root, "style", {}, look.style);
  const panel = add(root, "div", { class: "panel", tabindex: 0 });
  panel.style.maxWidth = `${Math.max(MOST_PIXELS * (look.width + 1), 520)}px`;
  onKeys(panel, keys);
  panel.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      event.target.blur();
      host.closest("[tabindex]")?.focus({ preventScroll: true });
    } else if (!hasModifier(event)) {
      event.stopPropagation(); // To a notebook, plain letters are commands, such as the one that deletes a cell.
    }
  });
  // A click leaves the keys to the panel. A button that took the focus would take the next Space too.
  panel.addEventListener("mousedown", (event) => {
    if (!event.target.closest("button, svg")) return;
    event.preventDefault();
    panel.focus({ preventScroll: true });
  });
  return panel;
}

function hasModifier(event) {
  return event.shiftKey || event.ctrlKey || event.metaKey || event.altKey;
}

function onKeys(node, keys) {
  node.addEventListener("keydown", (event) => {
    const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const isForButton = event.target.tagName === "BUTTON" && [" ", "Enter"].includes(event.key);
    const isForSlider = event.target.tagName === "INPUT" && event.key !== " ";
    if (!action || isForButton || isForSlider || hasModifier(event)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.target.tagName === "BUTTON") node.focus({ preventScroll: true });
    action();
  });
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

function exactPercent(share) {
  if (share === 0 || share === 1) return `exactly ${100 * share}%`;
  if (share < 0.0005) return "under 0.1%";
  return share >= 0.9995 ? "over 99.9%" : `${(100 * share).toFixed(1)}%`;
}

function drawCell(group, look, code, share) {
  const isClosed = code === UNOPENED || code === FLAG || code === WRONG_FLAG;
  const tile = add(group, "rect", { x: 1, y: 1, width: 30, height: 30, rx: 3 });
  tile.setAttribute("class", code === HIT_MINE ? "hit" : isClosed || code === SHOWN_MINE ? "closed" : "open");
  if (isClosed && share !== null) {
    const [paper, ink] = look.heat[Math.round(100 * share)];
    tile.style.fill = paper;
    if (code === UNOPENED) add(group, "text", { x: 16, y: 17, class: "share", fill: ink }, percent(share));
  }
  if (code === FLAG || code === WRONG_FLAG) {
    add(group, "path", { d: "M18 7v17M11 24h12", class: "pole" });
    add(group, "path", { d: "M19 6v12l-12-6z", class: "flag" });
    if (code === WRONG_FLAG) add(group, "path", { d: "M6 6l20 20M26 6l-20 20", class: "wrong" });
  } else if (code >= HIT_MINE) {
    add(group, "path", { d: "M16 5v22M5 16h22M8.5 8.5l15 15M23.5 8.5l-15 15", class: "pole" });
    add(group, "circle", { cx: 16, cy: 16, r: 7.5, class: "mine" });
    add(group, "circle", { cx: 13.5, cy: 13.5, r: 2, fill: "white" });
  } else if (code > 1) {
    add(group, "text", { x: 16, y: 17, class: "number", fill: look.numbers[code - 1] }, code - 1);
  }
}

function drawLabels(svg, look) {
  const labels = add(svg, "g", { class: "labels" });
  for (let x = 0; x < look.width; x++) add(labels, "text", { x: 32 * x + 16, y: 1 - MARGIN / 2 }, x);
  for (let y = 0; y < look.height; y++) add(labels, "text", { x: -MARGIN / 2, y: 32 * y + 17 }, y);
}

// `cursor` is the cell that keys act on. The line below the board tells of that cell, or of the one under the mouse.
class Board {
  cursor = 0;
  #hovered = null;
  #shares = null;

  constructor(parent, look) {
    this.look = look;
    this.scroller = add(parent, "div", { class: "scroller", tabindex: -1 });
    const width = 32 * look.width + MARGIN + 2;
    const height = 32 * look.height + MARGIN + 2;
    this.svg = add(this.scroller, "svg", { viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`, role: "img" });
    this.svg.setAttribute("aria-label", `A Minesweeper board of ${look.width} columns and ${look.height} rows`);
    this.svg.style.minWidth = `${(FEWEST_PIXELS * width) / 32}px`;
    this.svg.style.maxWidth = `${(MOST_PIXELS * width) / 32}px`;
    drawLabels(this.svg, look);
    this.groups = Array.from({ length: look.width * look.height }, (_, cell) =>
      add(this.svg, "g", { transform: this.#place(cell), "data-cell": cell }));
    this.overlay = add(this.svg, "g", { class: "marks" });
    this.cursorMark = this.#addMark(add(this.svg, "g", { class: "marks" }), "cursor", this.cursor);
    this.readout = add(parent, "div", { class: "readout" });
    for (const name of ["pointermove", "pointerdown"]) {
      this.svg.addEventListener(name, (event) => this.#hover(this.cellOf(event)));
    }
    this.svg.addEventListener("mouseleave", () => this.#hover(null));
  }

  // `shares` may be null, and so may each of the `marks`, which are such as {chosen: cell}.
  draw(codes, shares, marks = {}) {
    this.#shares = shares;
    this.groups.forEach((group, cell) => {
      const share = shares?.[cell] ?? null;
      const shown = `${codes[cell]} ${share}`;
      if (group.dataset.shown === shown) return;
      group.dataset.shown = shown;
      group.replaceChildren();
      add(group, "title", {}, this.#wordsFor(cell));
      drawCell(group, this.look, codes[cell], share);
    });
    this.overlay.replaceChildren();
    for (const [name, cell] of Object.entries(marks)) {
      if (cell !== null) this.#addMark(this.overlay, name, cell);
    }
    this.#tell();
  }

  cellOf(event) {
    const group = event.target.closest("[data-cell]");
    return group ? Number(group.dataset.cell) : null;
  }

  // It scrolls sideways alone. Only the arrow keys move the page.
  moveCursor(cell) {
    this.cursor = cell;
    this.cursorMark.setAttribute("transform", this.#place(cell));
    const frame = this.scroller.getBoundingClientRect();
    const box = this.groups[cell].getBoundingClientRect();
    if (box.left < frame.left || box.right > frame.right) {
      this.scroller.scrollLeft += box.left - frame.left - frame.width / 2;
    }
    this.#tell();
  }

  get arrowKeys() {
    const within = (value, size) => Math.min(Math.max(value, 0), size - 1);
    const shift = (right, down) => () => {
      const [x, y] = this.#coordinates(this.cursor);
      this.#hovered = null;
      this.moveCursor(within(y + down, this.look.height) * this.look.width + within(x + right, this.look.width));
      this.groups[this.cursor].scrollIntoView({ block: "nearest", inline: "nearest" });
    };
    return { ArrowLeft: shift(-1, 0), ArrowRight: shift(1, 0), ArrowUp: shift(0, -1), ArrowDown: shift(0, 1) };
  }

  #hover(cell) {
    this.#hovered = cell;
    this.#tell();
  }

  #tell() {
    this.readout.textContent = this.#wordsFor(this.#hovered ?? this.cursor);
  }

  #wordsFor(cell) {
    const [x, y] = this.#coordinates(cell);
    const share = this.#shares?.[cell] ?? null;
    return share === null ? `x=${x}, y=${y}` : `x=${x}, y=${y}: ${exactPercent(share)}`;
  }

  #addMark(parent, name, cell) {
    const mark = add(parent, "g", { transform: this.#place(cell), class: name });
    const rx = name === "safest" ? 16 : 4;
    for (const layer of ["halo", "line"]) add(mark, "rect", { width: 32, height: 32, rx, class: layer });
    return mark;
  }

  #coordinates(cell) {
    return [cell % this.look.width, Math.floor(cell / this.look.width)];
  }

  #place(cell) {
    const [x, y] = this.#coordinates(cell);
    return `translate(${32 * x} ${32 * y})`;
  }
}
