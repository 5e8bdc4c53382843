"""The environments whose board is drawn from a list for each episode: one, and a native batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from mines_env.config import LEVELS, OPENED_MINE, Configuration, config_of
from mines_env.engine.mixed_batch import RULE_KEY, BoardKind, MixedBatch, VariedBoards, pick_board, to_own_cells
from mines_env.engine.observations import PLANES, is_scaled, states_in
from mines_env.game import new_boards
from mines_env.mixed.padding import Padding
from mines_env.plumbing.checks import InputError, check_finite, check_grid
from mines_env.starts import Start
from mines_env.task.base import BaseEnv
from mines_env.task.batch_env import BatchEnv
from mines_env.task.keywords import step_settings
from mines_env.task.single_env import SingleEnv
from mines_env.vector import MinesweeperVectorEnv


class BoardList:
    """Checked boards, their weights or None, and the padding that they fit."""

    def __init__(self, boards: Any, weights: Any = None, padding: Padding | None = None) -> None:
        if not isinstance(boards, list | tuple):
            raise TypeError(f"boards must be a list of Configuration or of levels' names, got {boards!r}")
        if not boards:
            raise InputError("boards must hold at least one Configuration, got none")
        self.boards = [config_of(board, "each of boards") for board in boards]
        self.padding = padding or Padding.around(self.boards)
        for board in self.boards:
            self.padding.require_fit(board)
        self._weights = None if weights is None else _checked_weights(weights, len(boards))

    def thresholds(self, places: Sequence[int] | None = None) -> np.ndarray:
        """For `pick_board`, among the boards at those places; all by default."""
        if self._weights is None:
            return np.empty(0)
        own = self._weights if places is None else self._weights[places]
        if not own.any():
            return np.empty(0)
        sums = np.cumsum(own / own.max())
        return sums / sums[-1]

    def pick(self, places: list[int], game: Any) -> int:
        """Which of those places the game after this `GAME` record draws."""
        key = game.seed, game.number + 1, game.first_layout, game.num_layouts
        return places[pick_board(*key, len(places), self.thresholds(places))]

    def fitting(self, options: Any, among: list[int]) -> tuple[list[int], Any]:
        """The places of the boards that fit the options of a reset, and those options without padding."""
        places = among
        if not isinstance(options, dict):
            return places, options
        state: Any = options.get("state")
        layout = options.get("layout")
        if isinstance(state, dict) and state.keys() == {"observation", "mines"}:
            mines = np.ravel(state["mines"])[0]
            state = state["observation"]
            if layout is None:
                places = [place for place in places if self.boards[place].mines == mines]
            if not places:
                raise InputError(f"state has {mines} mines, and none of boards has that many")
        if np.shape(state) == (PLANES, *self.padding):
            state = states_in(np.asarray(state), "one_hot")
        if np.shape(state) == (1, *self.padding) and is_scaled(np.asarray(state)):
            state = states_in(np.asarray(state), "scaled")
        if np.shape(state) == self.padding:
            state, layout = self._without_padding(check_grid("state", state, OPENED_MINE), layout)
        shapes = {np.shape(grid) for grid in (state, layout) if grid is not None}
        fitting = [place for place in places if shapes <= {self.boards[place].shape}]
        return fitting or places, options | {"state": state, "layout": layout}

    def _without_padding(self, state: np.ndarray, layout: Any) -> tuple[np.ndarray, Any]:
        """A running game has no opened mine, so its board is the smallest that holds all the other cells."""
        height, width = np.argwhere(state != OPENED_MINE).max(axis=0, initial=0) + 1
        if np.shape(layout) == self.padding:
            padded = check_grid("layout", layout, 1)
            layout = padded[:height, :width]
            if layout.sum() != padded.sum():
                raise InputError("layout has mines on the padding of state")
        return state[:height, :width], layout


def _checked_weights(weights: Any, count: int) -> np.ndarray:
    if not isinstance(weights, list | tuple | np.ndarray):
        raise TypeError(f"weights must be a list with a number for each board, got {weights!r}")
    if len(weights) != count:
        raise InputError(f"weights must have a number for each of the {count} boards, got {len(weights)}")
    checked = np.array([check_finite("each of weights", weight) for weight in weights])
    if checked.min() < 0 or not checked.any():
        raise InputError(f"weights must be at least 0, and not all 0, got {checked.tolist()}")
    return checked


@dataclass(kw_only=True, eq=False, repr=False)
class _SeveralBoards(BaseEnv):
    boards: Sequence[Configuration | str] | None = None
    weights: Sequence[float] | None = None

    def set_boards(self, boards: Sequence[Configuration | str], weights: Sequence[float] | None = None) -> None:
        """Draw from this list from the next episode on: evenly, or by `weights`. Each board must fit the padding."""
        if len(self._slots.kept_places):
            raise InputError("each slot of MixedBoards keeps its board. For set_boards, use Minesweeper-Mixed-v0")
        self._draw_from(BoardList(boards, weights, self._board_list.padding), weights)

    def starter(self, options: Any, chosen: np.ndarray | None) -> Callable[[], None]:
        slots = np.ones(1, bool) if chosen is None else chosen
        usual_places = self._slots.places_for(slots)
        places, options = self._board_list.fitting(options, among=usual_places)
        if isinstance(options, dict) and chosen is not None:
            options = {name: value for name, value in options.items() if name != "reset_mask"}
        starts = {place: Start.from_options(self._board_list.boards[place], options) for place in places}

        def start_each() -> None:
            for slot in np.flatnonzero(slots).tolist():
                place = self._board_list.pick(places, self._slots.games[slot])
                starts[place].begin(self._slots.put_on(slot, place))

        is_given = any(start.layouts is not None or start.states is not None for start in starts.values())
        if is_given or len(places) < len(usual_places):
            return start_each
        return lambda: self._slots.start(slots)

    def _new_batch(self, size: int, max_episode_steps: int | None, num_threads: int) -> MixedBatch:
        board_list = BoardList(list(LEVELS) if self.boards is None else self.boards, self.weights)
        self._slots = VariedBoards(board_list.padding, size)
        self._step_limit = max_episode_steps
        self._kinds: dict[Configuration, BoardKind] = {}
        self._draw_from(board_list, self.weights)
        return MixedBatch(self._slots, self.observation)

    def _single_observation_space(self) -> spaces.Space:
        return self._board_list.padding.observation_space(self.observation)

    def _draw_from(self, board_list: BoardList, weights: Sequence[float] | None) -> None:
        self._kinds = {board: self._kinds.get(board) or self._new_kind(board) for board in board_list.boards}
        self._slots.set_list([self._kinds[board] for board in board_list.boards], board_list.thresholds())
        self._board_list = board_list
        vars(self).update(boards=list(board_list.boards), weights=weights)

    def _new_kind(self, board: Configuration) -> BoardKind:
        return BoardKind(new_boards(board), step_settings(self, board, self._step_limit))


@dataclass(kw_only=True, eq=False, repr=False)
class MinesweeperMixedEnv(_SeveralBoards, SingleEnv):
    """`MinesweeperEnv` on a board that each episode's seed draws from a list.

    The observation is a `Dict`. `"observation"` has the board in its top left, padded with code 11 to the
    largest height and width, and `"mines"` is int32 (1,). Action `y * width + x` counts in the padded width.
    Padding is masked, and an action on it is a repeat. `info["board"]` is the running board's place in the list.
    Pictures have the padded size too, and `game` has no padding.

    In the options of `reset`, a `"layout"` or `"state"` picks among the boards of its shape. The state may be an
    observation of this environment, whole or without its `"mines"`. A layout beside it may then be padded too.

    Args:
        boards: The list; by default the three levels.
        weights: How often each is drawn; by default equally often.

    The other keywords are those of `MinesweeperEnv`. By default `max_steps` is twice each board's own cells.
    """

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Draw a board, and start a game."""
        outcome = super().reset(seed=seed, options=options)
        self._bind_step()
        return outcome

    def _step(self, cell: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._cell[0] = cell
        to_own_cells(self._slots.games, self._slots.shape[1], self._cell)
        return super()._step(self._cell.item())

    def _observe(self, info: dict[str, Any]) -> dict[str, np.ndarray]:
        return {"observation": super()._observe(info), "mines": self._slots.games["mine_count"].copy()}


@dataclass(kw_only=True, eq=False, repr=False)
class MixedVectorEnv(_SeveralBoards, BatchEnv):
    """Many boards that vary, stepped in compiled code. It equals `SyncVectorEnv` over `Minesweeper-Mixed-v0`.

    It takes the keywords of that environment, and those of `MinesweeperVectorEnv` but for `num_threads`.
    """

    boards: Sequence[Configuration | str] | None = field(default=None, kw_only=False)

    def keep_boards_of(self, parts: Sequence[MinesweeperVectorEnv], tell_rule: bool) -> None:
        """Before the first reset, give each slot for good the board and the settings of that slot of `parts`."""
        self._draw_from(BoardList([part.config for part in parts], padding=self._board_list.padding), None)
        self._slots.kept_places = np.repeat(np.arange(len(parts), dtype=np.int64), [part.num_envs for part in parts])
        self._slots.set_list([BoardKind(new_boards(part.config), part.batch.settings) for part in parts], np.empty(0))
        if tell_rule:
            self.batch.tells_rule = True  # type: ignore[attr-defined]
            self.single_observation_space[RULE_KEY] = spaces.Box(0, 1, (1,), np.uint8)  # type: ignore[index]
