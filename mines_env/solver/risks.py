"""The exact risks of a batch's running games, and what each move cost."""

import math

import numpy as np

from mines_env.config import FLAG, PLAYING, UNOPENED
from mines_env.engine.batch import Infos, StepHook
from mines_env.engine.boards import NO_MOVE, Boards
from mines_env.engine.rules import ANY
from mines_env.plumbing.checks import check_integer
from mines_env.plumbing.compiling import fixed_types, int64, kernel
from mines_env.solver.chances import HEIGHT, MINES, SAME_CHANCE, WIDTH, fill_rows, new_caches
from mines_env.solver.counting import FULL_BUDGET

_MOST_CELLS = 2**27  # Each takes about 20 bytes.
_COST, _EXCESS = range(2)


class Risks(StepHook):
    """The keywords `risks` and `risk_reward`. Only a board that has changed is looked at again."""

    def __init__(self, boards: Boards, are_shown: bool, reward: float) -> None:
        count, cells = boards.states.shape
        check_integer("num_envs with risks or risk_reward (at most 2**27 cells)", count, 1, _MOST_CELLS // cells)
        self._boards = boards
        self._are_shown = are_shown
        self._reward = reward
        self._seen = np.zeros((count, cells), np.uint8)
        self._sizes = np.zeros((count, 3), np.int64)
        self._caches = new_caches(count, boards.shape)
        self._chances = np.zeros((count, cells))
        self._log_layouts = np.zeros(count)
        self._are_protected = np.zeros(count, bool)
        self._prices = np.zeros((2, count))
        self._changed = np.empty(count, np.int64)

    def before_move(self, cells: np.ndarray) -> None:
        self._look(also_finished=False)
        _price(self._boards.games, self._boards.states, self._chances, self._are_protected, cells, self._prices)

    def after_move(self, rewards: np.ndarray) -> None:
        if self._reward:
            np.add(rewards, self._reward * self._prices[_EXCESS], out=rewards, where=self._prices[_EXCESS] > 0)

    def after_start(self, chosen: np.ndarray) -> None:
        self._prices[:, chosen] = 0

    def show(self, codes: np.ndarray, masks: np.ndarray, infos: Infos) -> None:
        if not self._are_shown:
            return
        self._look(also_finished=True)
        risks = np.empty((len(codes), *self._boards.shape), np.float32)
        _lay_out(self._sizes, self._chances, self._log_layouts, self._are_protected, risks)
        infos["risks"] = risks
        infos["cost"] = self._prices[_COST].copy()
        infos["excess_risk"] = self._prices[_EXCESS].copy()

    def _look(self, also_finished: bool) -> None:
        boards = self._boards
        changed = self._changed
        count = _note(boards.games, boards.states, also_finished, self._seen, self._sizes, self._are_protected, changed)
        if count:
            results = self._chances, self._log_layouts
            fill_rows(boards.states, self._sizes, changed[:count], FULL_BUDGET, self._caches, *results)


@fixed_types
@kernel
def _note(
    games: np.ndarray,
    states: np.ndarray,
    also_finished: bool,
    seen: np.ndarray,
    sizes: np.ndarray,
    are_protected: np.ndarray,
    changed: np.ndarray,
) -> int:
    """Bring `seen`, `sizes` and `are_protected` up to date. List the slots that changed, and return their number."""
    count = 0
    for slot in range(len(games)):
        game = games[slot]
        size = sizes[slot]
        if game.status != PLAYING and not also_finished:
            continue
        is_changed = size[HEIGHT] != game.height or size[WIDTH] != game.width or size[MINES] != game.mine_count
        size[HEIGHT] = game.height
        size[WIDTH] = game.width
        size[MINES] = game.mine_count
        cells = size[HEIGHT] * size[WIDTH]
        for cell in range(cells):
            is_changed |= seen[slot, cell] != states[slot, cell]
            seen[slot, cell] = states[slot, cell]
        are_protected[slot] = game.first_click != ANY and not game.given and game.safe_left == cells - size[MINES]
        changed[count] = slot
        count += is_changed
    return count


@fixed_types
@kernel
def _price(
    games: np.ndarray,
    states: np.ndarray,
    chances: np.ndarray,
    are_protected: np.ndarray,
    cells: np.ndarray,
    prices: np.ndarray,
) -> None:
    for slot in range(len(games)):
        game = games[slot]
        cell = cells[slot]
        prices[_COST, slot] = 0.0
        prices[_EXCESS, slot] = 0.0
        is_idle = game.status != PLAYING or game.truncated or cell == NO_MOVE or states[slot, cell] != UNOPENED
        if is_idle or are_protected[slot]:
            continue
        risk = chances[slot, cell]
        lowest = risk
        for other in range(int64(game.width) * int64(game.height)):
            if chances[slot, other] < lowest and states[slot, other] in (UNOPENED, FLAG):
                lowest = chances[slot, other]
        prices[_COST, slot] = risk
        prices[_EXCESS, slot] = 0.0 if risk - lowest < SAME_CHANCE else risk - lowest  # NaN stays NaN.


@fixed_types
@kernel
def _lay_out(
    sizes: np.ndarray, chances: np.ndarray, log_layouts: np.ndarray, are_protected: np.ndarray, risks: np.ndarray
) -> None:
    """Write each board's layer of risks. Padding has 0. Past the solver's budget, the whole layer is NaN."""
    for slot in range(len(risks)):
        layer = risks[slot]
        is_unknown = math.isinf(log_layouts[slot])
        for cell in range(layer.size):
            layer.flat[cell] = math.nan if is_unknown else 0.0
        if is_unknown or are_protected[slot]:
            continue
        width = sizes[slot, WIDTH]
        for y in range(sizes[slot, HEIGHT]):
            source = chances[slot, y * width :]
            target = layer[y]
            for x in range(width):
                target[x] = source[x]
