// A board to play. Every move goes to Python, which sends back what to show.
const PATIENCE = 700; // In milliseconds.
const WAITING = "Waiting for the kernel. It is busy, or it has gone. If it has gone, run this cell again.";

// The next game of a mixed environment may be on a board of another size.
function render({ model, el }) {
  let stop = mount(model, el);
  function mountAgain() {
    stop();
    el.replaceChildren();
    stop = mount(model, el);
  }
  model.on("change:look", mountAgain);
  return () => {
    model.off("change:look", mountAgain);
    stop();
  };
}

function mount(model, el) {
  const look = model.get("look");
  let unanswered = null;
  let isWaiting = false;
  el.dataset.board = model.get("key");

  function ask(move) {
    const number = Math.random(); // Other views of this board get the answer too.
    unanswered = number;
    setTimeout(() => {
      if (unanswered !== number) return;
      isWaiting = true;
      update();
    }, PATIENCE);
    model.send({ move, cell: board.cursor, number });
  }
  function onAnswer({ answered }) {
    if (answered !== unanswered) return;
    unanswered = null;
    isWaiting = false;
    update();
  }

  const panel = newPanel(el, look, {
    " ": () => ask("open"),
    Enter: () => ask("open"),
    f: () => ask("flag"),
    u: () => ask("undo"),
    n: () => ask("new"),
    r: () => ask("risks"),
  });
  const bar = add(panel, "div", { class: "bar" });
  const counter = add(bar, "span", { class: "title" });
  const risks = addButton(bar, "Risks", "Show each cell's exact chance of a mine (R)", () => ask("risks"));
  const undo = addButton(bar, "Undo", "Take back the last move (U)", () => ask("undo"));
  addButton(bar, "New game", "Start anew (N)", () => ask("new"));
  const board = new Board(panel, look);
  const status = add(panel, "div", { class: "status", role: "status" });
  add(panel, "div", { class: "note" }, "Click to open, and right-click to flag. Arrows, Space and F act on the marked cell.");

  onKeys(panel, board.arrowKeys);
  board.svg.classList.add("playable");
  const onCell = (move) => (event) => {
    event.preventDefault();
    event.stopPropagation();
    const cell = board.cellOf(event);
    if (cell === null) return;
    board.moveCursor(cell);
    ask(event.shiftKey ? "flag" : move);
  };
  board.svg.addEventListener("click", onCell("open"));
  board.svg.addEventListener("contextmenu", onCell("flag"));

  function update() {
    const view = model.get("view");
    board.draw(view.codes, view.risks);
    counter.textContent = `Mines left: ${view.minesLeft}`;
    status.textContent = isWaiting ? WAITING : view.message;
    status.dataset.outcome = isWaiting ? "waiting" : view.outcome;
    risks.setAttribute("aria-pressed", view.showsRisks);
    undo.setAttribute("aria-disabled", !view.canUndo);
  }
  model.on("change:view", update);
  model.on("msg:custom", onAnswer);
  update();
  return () => {
    model.off("change:view", update);
    model.off("msg:custom", onAnswer);
  };
}

export default { render };
