"""A batch in which each game draws its board from a list.

A *kind* is a board that the list has, or that a running game still has. Each slot's row has room for the padded
size, and its game uses the start of that row.
"""

import math
import secrets
from typing import Any, NamedTuple

import numpy as np

from mines_env.config import FIRST_CLICKS, OPENED_MINE, PLAYING, WON, ZERO_PROMISES
from mines_env.engine.batch import Batch, Infos, StepHook
from mines_env.engine.boards import MAX_BATCH_CELLS, NO_MOVE, Boards, consecutive_seeds
from mines_env.engine.observations import observe
from mines_env.engine.randomness import BOARD_STREAM, layout_key, stream_start
from mines_env.engine.rules import GAME, start_game
from mines_env.engine.stepping import flat_reward, is_over, play
from mines_env.plumbing.checks import check_integer
from mines_env.plumbing.compiling import at, fixed_types, inlined, int64, kernel

RULE_KEY = "promises_zero"
_PROMISES_ZERO = np.array([rule in ZERO_PROMISES for rule in FIRST_CLICKS], np.uint8)


class BoardKind(NamedTuple):
    single: Boards  # One board of the kind, which lends its class, its size and its tables.
    settings: np.ndarray


class _Tables(NamedTuple):
    blanks: np.ndarray  # For each kind, a `GAME` record of its size and rule,
    settings: np.ndarray
    scratches: np.ndarray
    listed: np.ndarray  # For each board of the list, its kind,
    thresholds: np.ndarray  # and the chance of it or an earlier one. Empty for even chances.
    kinds: np.ndarray  # For each slot, its kind,
    places: np.ndarray  # its board's place in the list,
    kept_places: np.ndarray  # and the place that it always has. Empty if each game draws one.


@inlined
def pick_board(seed: Any, number: Any, first_layout: Any, num_layouts: Any, count: int, thresholds: np.ndarray) -> int:
    """The place of a game's board in a list of `count`."""
    seed, number = layout_key(seed, number, first_layout, num_layouts)
    draw = stream_start(seed, number + BOARD_STREAM)
    if len(thresholds) == 0:
        return int64(draw % np.uint64(count))
    share = (draw >> np.uint64(11)) * 2.0**-53
    place = 0
    while thresholds[place] <= share:
        place += 1
    return place


class VariedBoards(Boards):
    """Boards of several kinds. They have no `config`, and no games until `set_list` and `start`."""

    def __init__(self, shape: tuple[int, int], count: int) -> None:
        cells = shape[0] * shape[1]
        check_integer(f"num_envs for boards of {cells} cells (at most 2**30 cells)", count, 1, MAX_BATCH_CELLS // cells)
        self.shape = shape
        self.games = np.zeros(count, GAME)
        self.states = np.zeros((count, cells), np.uint8)
        self.hidden = np.zeros((count, cells), np.uint8)
        self.scratch = np.empty(0, np.uint8)
        self.places = np.zeros(count, np.int64)
        self._slot_kinds = np.zeros(count, np.int64)
        self.kept_places = np.empty(0, np.int64)
        self._kinds: list[BoardKind] = []
        self.seed(consecutive_seeds(secrets.randbits(64), count))

    def set_list(self, listed: list[BoardKind], thresholds: np.ndarray) -> None:
        running = [self._kinds[kind] for kind in self._slot_kinds] if self._kinds else listed[:1]
        self._kinds = list({id(kind): kind for kind in [*listed, *running]}.values())
        numbers = {id(kind): number for number, kind in enumerate(self._kinds)}
        singles = [kind.single for kind in self._kinds]
        self._slot_kinds[:] = [numbers[id(kind)] for kind in running]
        self._are_prepared = np.array([single.needs_preparing for single in singles])
        self.needs_preparing = bool(self._are_prepared.any())
        longest = max(single.scratch.shape[1] for single in singles)
        length = 8 * math.ceil(longest / 8)  # Whole words, to stay aligned.
        scratches = [np.pad(single.scratch, [(0, 0), (0, length - single.scratch.shape[1])]) for single in singles]
        self.tables = _Tables(
            blanks=np.array([single.games[0] for single in singles], GAME),
            settings=np.array([kind.settings[0] for kind in self._kinds], listed[0].settings.dtype),
            scratches=np.stack(scratches),
            listed=np.array([numbers[id(kind)] for kind in listed], np.int64),
            thresholds=thresholds,
            kinds=self._slot_kinds,
            places=self.places,
            kept_places=self.kept_places,
        )

    def start(self, chosen: np.ndarray | None = None) -> None:
        chosen = np.ones(len(self.games), bool) if chosen is None else chosen
        _start_all(self.games, self.states, self.hidden, self.tables, chosen)

    def places_for(self, chosen: np.ndarray) -> list[int]:
        """The places in the list that the `chosen` slots can have."""
        if len(self.kept_places):
            return np.unique(self.kept_places[chosen]).tolist()
        return list(range(len(self.tables.listed)))

    def put_on(self, slot: int, place: int) -> Boards:
        """Give a slot the board at that place in the list, and return it alone, for the caller to start."""
        self.places[slot] = place
        self._slot_kinds[slot] = self.tables.listed[place]
        for field in ("width", "height", "first_click"):
            self.games[field][slot] = self.tables.blanks[field][self._slot_kinds[slot]]
        return self.view_of(slot)

    def kind_of(self, slot: int) -> BoardKind:
        return self._kinds[self._slot_kinds[slot]]

    def view_of(self, slot: int) -> Boards:
        return self.kind_of(slot).single._with_rows(slot, self)

    def copy_of(self, slot: int) -> Any:
        return self.view_of(slot).copy_of(0)

    def prepare(self, cells: np.ndarray) -> None:
        if self.needs_preparing:
            for slot in np.flatnonzero(self._are_prepared[self._slot_kinds] & ~self.games["placed"]).tolist():
                self.view_of(slot).prepare(cells[slot : slot + 1])

    def as_layers(self, rows: np.ndarray, padding: Any) -> np.ndarray:
        layers = np.full((len(rows), *self.shape), padding, rows.dtype)
        _spread(self.games, rows, layers)
        return layers


class _Padding(StepHook):
    """Shows each board in the padded size, and its place in the list."""

    def __init__(self, boards: VariedBoards) -> None:
        self._boards = boards
        self._layers = np.empty((len(boards.games), *boards.shape), np.uint8)

    def show(self, codes: np.ndarray, masks: np.ndarray, infos: Infos) -> None:
        _observe_padded(self._boards.games, self._boards.states, self._layers, codes, masks)
        infos["board"] = self._boards.places.astype(int)


class MixedBatch(Batch):
    """Its actions count in the padded width, and its observations are those of `Minesweeper-Mixed-v0`."""

    boards: VariedBoards
    tells_rule = False

    def __init__(self, boards: VariedBoards, observation: str) -> None:
        super().__init__(boards, np.empty(0), observation)
        self.hooks.append(_Padding(boards))

    def rules_of(self, slot: int) -> tuple[np.ndarray, np.ndarray]:
        kind = self.boards.kind_of(slot)
        return kind.single.scratch, kind.settings

    def observations_of(self, codes: np.ndarray, slots: Any = slice(None)) -> dict[str, np.ndarray]:
        games = self.boards.games
        parts = {"mines": games["mine_count"][slots, None].copy(), "observation": self._layers_of(codes)}
        if self.tells_rule:
            parts[RULE_KEY] = _PROMISES_ZERO[games["first_click"][slots], None]
        return parts

    def _final_observations(self, codes: np.ndarray, slots: np.ndarray) -> list[dict[str, np.ndarray]]:
        parts = self.observations_of(codes, slots)
        return [dict(zip(parts, own, strict=True)) for own in zip(*parts.values(), strict=True)]

    def _checked(self, actions: Any) -> np.ndarray:
        cells = super()._checked(actions)
        to_own_cells(self.boards.games, self.boards.shape[1], cells)
        return cells

    def _run(self, rows: tuple[Any, ...], restart: bool) -> int:
        games, states, hidden, cells, _, _, *results = rows
        return _step(games, states, hidden, self.boards.tables, cells, restart, *results)


@kernel
def _start_one(games: np.ndarray, states: np.ndarray, hidden: np.ndarray, tables: _Tables, slot: int) -> None:
    game = games[slot]
    if len(tables.kept_places):
        place = tables.kept_places[slot]
    else:
        count = len(tables.listed)
        place = pick_board(game.seed, game.number + 1, game.first_layout, game.num_layouts, count, tables.thresholds)
    kind = tables.listed[place]
    blank = tables.blanks[kind]
    tables.places[slot] = place
    tables.kinds[slot] = kind
    game.width = blank.width
    game.height = blank.height
    game.first_click = blank.first_click
    cells = int64(game.width) * int64(game.height)
    start_game(game, states[slot, :cells], hidden[slot, :cells], tables.scratches[kind], tables.settings[kind].mines)


@fixed_types
@kernel
def _start_all(games: np.ndarray, states: np.ndarray, hidden: np.ndarray, tables: _Tables, chosen: np.ndarray) -> None:
    for slot in range(len(games)):
        if chosen[slot]:
            _start_one(games, states, hidden, tables, slot)


@fixed_types
@kernel
def _step(
    games: np.ndarray,
    states: np.ndarray,
    hidden: np.ndarray,
    tables: _Tables,
    cells: np.ndarray,
    restart: bool,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    won: np.ndarray,
) -> int:
    """As `stepping.step_batch`, without the observations."""
    were_over = 0
    for slot in range(len(games)):
        game = games[slot]
        kind = tables.kinds[slot]
        if is_over(game):
            were_over += 1
            rewards[slot] = 0.0
            if restart:
                _start_one(games, states, hidden, tables, slot)
        else:
            size = int64(game.width) * int64(game.height)
            scratch = tables.scratches[kind]
            state = states[slot, :size]
            mines = hidden[slot, :size]
            task = tables.settings[kind]
            flat = flat_reward(game, state, task, cells[slot])
            rewards[slot] = play(game, state, mines, scratch, task, cells[slot], flat)
        terminated[slot] = game.status != PLAYING
        truncated[slot] = game.truncated
        won[slot] = game.status == WON
    return were_over


@fixed_types
@kernel
def to_own_cells(games: np.ndarray, padded_width: int, cells: np.ndarray) -> None:
    """Turn actions that count in the padded width into each board's own cells. The padding becomes `NO_MOVE`."""
    for slot in range(len(games)):
        game = games[slot]
        y, x = divmod(cells[slot], padded_width)
        cells[slot] = y * game.width + x if x < game.width and y < game.height else NO_MOVE


@fixed_types
@kernel
def _observe_padded(
    games: np.ndarray, states: np.ndarray, layers: np.ndarray, codes: np.ndarray, masks: np.ndarray
) -> None:
    for cell in range(layers.size):
        layers.flat[cell] = OPENED_MINE
    _spread(games, states, layers)
    observe(layers.reshape(states.shape), codes, masks)


@kernel
def _spread(games: np.ndarray, rows: np.ndarray, layers: np.ndarray) -> None:
    for slot in range(len(games)):
        width = int64(games[slot].width)
        for y in range(games[slot].height):
            source = rows[slot, y * width :]
            target = layers[slot, y]
            for x in range(at(width)):
                target[x] = source[x]
