// A finished game to step through. Frame k shows the board before move k + 1, and the last frame the end.
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// A layer has two digits for each unopened cell, from 0 to 4000.
function sharesOf(layer, codes) {
  let place = 0;
  const digit = () => DIGITS.indexOf(layer[place++]);
  return codes.map((code) => (code === UNOPENED ? (64 * digit() + digit()) / 4000 : null));
}

function mount(container) {
  const game = JSON.parse(container.dataset.game), { look, turns } = game, last = turns.length;
  const guesses = turns.flatMap((turn, index) => (turn.isGuess ? [index] : []));
  let frame = game.firstFrame, layer = "risks", timer = null;
  container.removeAttribute("data-game");
  container.replaceChildren();

  const pause = () => { clearTimeout(timer); timer = null; };
  const go = (target) => { pause(); frame = Math.min(Math.max(target ?? frame, 0), last); update(); };
  const nextGuess = () => guesses.find((index) => index > frame), earlierGuess = () => guesses.findLast((index) => index < frame);
  function play() {
    timer = frame < last ? setTimeout(() => { frame++; play(); }, turns[frame].isGuess ? 1200 : 200) : null;
    update();
  }
  function toggle() {
    if (timer !== null) return go(frame);
    if (frame === last) frame = 0;
    play();
  }
  const panel = newPanel(container, look, {
    ArrowLeft: () => go(frame - 1), ArrowRight: () => go(frame + 1), Home: () => go(0), End: () => go(last),
    ArrowUp: () => go(earlierGuess()), ArrowDown: () => go(nextGuess()), " ": toggle,
  });

  const top = add(panel, "div", { class: "bar" });
  add(top, "span", { class: "title" }, game.title);
  const layers = Object.entries({ plain: "Plain", risks: "Risks", ...(game.hasPolicy && { policy: "Policy" }) }).map(
    ([name, text]) => [name, addButton(top, text, "What the unopened cells show", () => { layer = name; update(); })]);
  const board = new Board(panel, look);
  // Tab gives the board the arrows, to read its cells. A click leaves them to the panel, which steps with them.
  board.svg.setAttribute("tabindex", 0);
  onKeys(board.svg, board.arrowKeys);
  const steps = add(panel, "div", { class: "bar" });
  const playing = addButton(steps, "Play", "Play or pause (Space)", toggle);
  playing.classList.add("wide");
  addButton(steps, "Back", "One move back (left arrow)", () => go(frame - 1));
  addButton(steps, "Next", "One move on (right arrow)", () => go(frame + 1));
  const slider = add(steps, "input", { type: "range", min: 0, max: last, "aria-label": "The move" });
  slider.addEventListener("input", () => go(Number(slider.value)));
  const jumps = add(panel, "div", { class: "bar" });
  const targets = [["Previous guess", earlierGuess], ["Next guess", nextGuess]];
  if (game.outcome === "lost") targets.push(["Losing move", () => last - 1]);
  const jumpers = targets.map(([text, target]) => [addButton(jumps, text, text, () => go(target())), target]);
  const status = add(panel, "div", { class: "status", role: "status" });
  const note = add(panel, "div", { class: "note" });

  function update() {
    const turn = turns[frame];
    const codes = game.codes.map((code, cell) => (game.shownFrom[cell] <= frame ? code : UNOPENED));
    const packed = turn && game.layers[turn.position][layer];
    let shares = packed ? sharesOf(packed, codes) : null;
    if (shares && layer === "policy") shares = shares.map((share, cell) => (share < 0.005 && cell !== turn.cell ? null : share));
    board.draw(codes, shares, { safest: turn?.safest ?? null, chosen: turn?.cell ?? null });
    board.moveCursor((turn ?? turns[last - 1])?.cell ?? 0);
    slider.value = frame;
    playing.textContent = timer === null ? "Play" : "Pause";
    for (const [name, button] of layers) button.setAttribute("aria-pressed", name === layer);
    for (const [button, target] of jumpers) button.setAttribute("aria-disabled", target() === undefined);
    status.textContent = turn ? turn.caption : game.ending;
    status.dataset.outcome = !turn || (frame === last - 1 && game.outcome === "lost") ? game.outcome : "";
    const meaning = { plain: "", risks: " Small numbers: the chance of a mine, in %.", policy: " Small numbers: the chance of being chosen, in %." };
    note.textContent = `Square: the chosen cell. Ring: a safer one.${meaning[layer]}`;
  }
  update();
}

document.querySelectorAll(".mines-replay[data-game]").forEach(mount);
