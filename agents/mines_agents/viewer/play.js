// A board to play. Every move goes to Python, which sends back what to show.
function render({ model, el }) {
  const look = model.get("look");
  let cursor = null;
  const ask = (move, cell = cursor ?? 0) => model.send({ move, cell });
  const shift = (right, down) => () => {
    const within = (value, size) => Math.min(Math.max(value, 0), size - 1);
    const x = within((cursor % look.width) + right, look.width), y = within(Math.floor(cursor / look.width) + down, look.height);
    cursor = cursor === null ? 0 : y * look.width + x;
    update();
  };
  const panel = newPanel(el, look, {
    ArrowLeft: shift(-1, 0), ArrowRight: shift(1, 0), ArrowUp: shift(0, -1), ArrowDown: shift(0, 1),
    " ": () => ask("open"), Enter: () => ask("open"), f: () => ask("flag"),
    u: () => ask("undo"), n: () => ask("new"), r: () => ask("risks"),
  });
  const bar = add(panel, "div", { class: "bar" });
  const counter = add(bar, "span", { class: "title" });
  const risks = addButton(bar, "Risks", "Show each cell's exact chance of a mine (R)", () => ask("risks"));
  const undo = addButton(bar, "Undo", "Take back the last move (U)", () => ask("undo"));
  addButton(bar, "New game", "Start anew (N)", () => ask("new"));
  const board = newBoard(panel, look);
  const status = add(panel, "div", { class: "status", role: "status" });
  add(panel, "div", { class: "note" }, "Click to open, and right-click to flag. Keys: arrows, Space and F.");

  board.svg.classList.add("playable");
  const onCell = (move) => (event) => {
    event.preventDefault();
    event.stopPropagation();
    const group = event.target.closest("[data-cell]");
    panel.focus({ preventScroll: true });
    if (!group) return;
    if (cursor !== null) cursor = Number(group.dataset.cell);
    ask(event.shiftKey ? "flag" : move, Number(group.dataset.cell));
  };
  board.svg.addEventListener("click", onCell("open"));
  board.svg.addEventListener("contextmenu", onCell("flag"));

  function update() {
    const view = model.get("view");
    board.draw(view.codes, view.risks, { chosen: cursor });
    counter.textContent = `Mines left: ${view.minesLeft}`;
    status.textContent = view.message;
    status.dataset.outcome = view.outcome;
    risks.setAttribute("aria-pressed", view.showsRisks);
    undo.setAttribute("aria-disabled", !view.canUndo);
  }
  model.on("change:view", update);
  update();
  return () => model.off("change:view", update);
}

export default { render };
