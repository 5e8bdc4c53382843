"""The list of boards that `Minesweeper-Mixed-v0` draws from, alone or in a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mines_env.config import OPENED_MINE, config_of
from mines_env.engine.mixed_batch import pick_board
from mines_env.engine.observations import PLANES, is_scaled, states_in
from mines_env.mixed.padding import Padding
from mines_env.plumbing.checks import InputError, check_finite, check_grid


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
