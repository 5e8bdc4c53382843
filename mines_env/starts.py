"""Where games start, if not from an untouched board: on a given layout, or in a given position."""

from typing import Any, NamedTuple, Self

import numpy as np

from mines_env.config import FLAG, OPENED_MINE, UNOPENED, Configuration
from mines_env.engine.boards import Boards
from mines_env.plumbing.checks import InputError, check_grid, check_layout

# Minari hands its own options to every reset.
_MINARI_PREFIX = "minari_"


class Start(NamedTuple):
    """Checked layouts and states without flags, each (slots, height, width), or with one row for all slots."""

    layouts: np.ndarray | None = None
    states: np.ndarray | None = None

    @classmethod
    def from_options(cls, config: Configuration, options: Any, chosen: np.ndarray | None = None) -> Self:
        """The start in the options of a reset. A batch gives its `chosen` slots."""
        if options is None:
            return cls()
        if not isinstance(options, dict):
            raise TypeError(f"options must be a dict or None, got {options!r}")
        known = ["layout", "state"] if chosen is None else ["layout", "state", "reset_mask"]
        for name in options:
            if name not in known and not str(name).startswith(_MINARI_PREFIX):
                raise InputError(f"options has the key {name!r}, and reset knows only {', '.join(map(repr, known))}")
        layouts = _rows("layout", options.get("layout"), 1, config, chosen)
        states = _rows("state", options.get("state"), OPENED_MINE, config, chosen)
        return cls._checked(config, layouts, states)

    @classmethod
    def _checked(cls, config: Configuration, layouts: np.ndarray | None, states: np.ndarray | None) -> Self:
        """Refuse whatever `begin` could not do, so that nothing has changed by then."""
        if layouts is not None:
            layouts = np.array([check_layout(layout) for layout in layouts], bool)
        if states is not None:
            states = np.where(states == FLAG, np.uint8(UNOPENED), states)
        if states is None or not states.any():
            return cls(layouts)
        if layouts is not None:
            boards_in_positions(config, *np.broadcast_arrays(layouts, states))
        else:
            from mines_env.solver.probabilities import mine_probabilities  # Late, since other starts need no solver.

            _refuse_lost(states)
            for state in states:
                mine_probabilities(state, config.mines)
            _refuse_won(np.count_nonzero(states == UNOPENED, axis=(1, 2)) - config.mines)
        return cls(layouts, states)

    def begin(self, boards: Boards, chosen: np.ndarray | None = None) -> None:
        """Start the next game on the `chosen` boards; all by default."""
        boards.start(chosen)
        slots = np.arange(len(boards.games)) if chosen is None else np.flatnonzero(chosen)
        if self.layouts is not None and len(slots):
            boards.give(slots, self.layouts, self.states)
        elif self.states is not None:
            from mines_env.solver.sampling import draw_layouts

            for state, own in zip(self.states, slots.reshape(len(self.states), -1), strict=True):
                if state.any():
                    layouts = draw_layouts(state, boards.config.mines, *boards.layout_keys(own))
                    boards.give(own, layouts, state[None])


def _rows(name: str, value: Any, highest: int, config: Configuration, chosen: np.ndarray | None) -> np.ndarray | None:
    """One grid as a single row, or a batch's as a row for each chosen slot."""
    if value is None:
        return None
    has_slots = chosen is not None and np.asarray(value, object if isinstance(value, list) else None).ndim == 3
    grids = check_grid(name, value, highest, 3 if has_slots else 2)
    allowed = [config.shape] + ([] if chosen is None else [(len(chosen), *config.shape)])
    if grids.shape not in allowed:
        raise InputError(f"{name} must have the shape {' or '.join(map(str, allowed))}, got {grids.shape}")
    if chosen is not None and not chosen.any():
        return None
    return grids[chosen] if has_slots else grids[None].copy()


def boards_in_positions(config: Configuration, layouts: np.ndarray, states: np.ndarray) -> Boards:
    """A board for each checked layout, in its state. That must be one of a running game on that layout."""
    _refuse_lost(states)
    boards = Boards(config, len(layouts))
    boards.start()
    boards.give(np.arange(len(layouts)), layouts, states)
    shown = boards.hidden.reshape(states.shape)
    is_wrong = (states != shown) & (states != UNOPENED) & (states != FLAG)
    if np.count_nonzero(is_wrong):
        row, y, x = np.argwhere(is_wrong)[0]
        truth = "a mine" if shown[row, y, x] == OPENED_MINE else shown[row, y, x] - 1
        raise InputError(
            f"layout contradicts state at x={x}, y={y}: it has {truth} where {states[row, y, x] - 1} shows"
        )
    _refuse_won(boards.games["safe_left"])
    return boards


def _refuse_lost(states: np.ndarray) -> None:
    if np.count_nonzero(states == OPENED_MINE):
        raise InputError("state must be a game in progress, and this one is lost: it has an opened mine")


def _refuse_won(safe_left: np.ndarray) -> None:
    if np.count_nonzero(safe_left) < len(safe_left):
        raise InputError("state must be a game in progress, and this one is won: only its mines are unopened")
