"""Checks on the positions that users hand to the solver, and on their padding."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mines_env.config import FIRST_CLICKS, FLAG, MAX_SIDE, OPENED_MINE, UNOPENED, SolverLimitError
from mines_env.engine.boards import MAX_BATCH_CELLS
from mines_env.engine.counts import refuse_padding
from mines_env.plumbing.checks import InputError, check_choice, check_grid, check_integer
from mines_env.solver.counting import NO_LAYOUT, PAST_BUDGET


def is_batch(state: Any) -> bool:
    try:
        return np.ndim(state) == 3
    except ValueError:  # Rows of different lengths, which the check of one position names.
        return False


def check_position(state: Any, mines: Any, shape: Any = None) -> tuple[np.ndarray, int]:
    """A state layer without its padding, and its mine count."""
    grids = _within_limits(check_grid("state", state, OPENED_MINE)[None])
    grid = without_padding(grids, _checked_shape(shape, grids.shape[1:]))[0]
    if isinstance(mines, np.ndarray) and mines.shape == (1,):  # As an observation holds it.
        mines = mines[0]
    return grid, check_integer("mines", mines, 0, grid.size)


def check_positions(states: Any, mines: Any, shape: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Padded state layers, and for each its mine count and its own (height, width)."""
    if isinstance(states, np.ndarray):  # Before any pass over the cells.
        check_integer("the cells of all the states together", states.size, 0, MAX_BATCH_CELLS)
    grids = _within_limits(check_grid("state", states, OPENED_MINE, ndim=3))
    if len(grids) == OPENED_MINE + 1 and (grids.sum(axis=0) == 1).all():
        raise InputError("state must hold codes, and this is a one-hot observation: give its argmax(axis=0)")
    room = grids.shape[1:]
    if np.array(shape, object).ndim == 2:
        shapes = _one_for_each("shape", shape, (len(grids), 2))
        for own in np.unique(shapes, axis=0):
            _checked_shape(own, room)
    else:
        shapes = np.tile(_checked_shape(shape, room), (len(grids), 1))
    return grids, check_each("mines", mines, shapes.prod(axis=1)), shapes


def check_each(name: str, values: Any, highest: np.ndarray) -> np.ndarray:
    """An integer for all the positions of a batch, or one for each, from 0 to that position's highest."""
    if np.array(values, object).ndim == 0:
        numbers = np.full(len(highest), check_integer(name, values, 0, MAX_SIDE**2))
    else:
        numbers = _one_for_each(name, np.ravel(values) if np.shape(values)[1:] == (1,) else values, highest.shape)
    for index in np.flatnonzero((numbers < 0) | (numbers > highest))[:1]:
        check_integer(f"{name} of position {index}", numbers[index], 0, highest[index])
    return numbers


def by_shape(states: np.ndarray, shapes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each shape in a padded batch, the places of its positions, and those without their padding."""
    for height, width in np.unique(shapes, axis=0).tolist():
        own = np.flatnonzero((shapes == (height, width)).all(axis=1))
        yield own, without_padding(states[own], (height, width))


def without_padding(grids: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """State layers cut down to the shape that they share. What still looks like padding is refused."""
    height, width = shape
    if shape != grids.shape[1:]:
        if (grids[:, height:] != OPENED_MINE).any() or (grids[:, :, width:] != OPENED_MINE).any():
            raise InputError(
                f"shape=({height}, {width}) leaves out cells of state that are not padding, whose code is 11. "
                "It must be the board's (height, width)"
            )
        grids = np.ascontiguousarray(grids[:, :height, :width])
    refuse_padding(grids, "give the board's own size as shape=(height, width)")
    return grids


def padded_with(value: Any, layers: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    padded = np.full((*layers.shape[:-2], *shape), value, layers.dtype)
    padded[..., : layers.shape[-2], : layers.shape[-1]] = layers
    return padded


def is_protected(states: np.ndarray, first_click: str) -> np.ndarray:
    """Whether the next move on a state layer, or on each of several, is a first click that cannot lose."""
    if check_choice("first_click", first_click, FIRST_CLICKS) == "any":
        return np.zeros(states.shape[:-2], bool)
    return ((states == UNOPENED) | (states == FLAG)).all(axis=(-2, -1))


def kept_clear(shape: tuple[int, ...], x: int, y: int, first_click: str) -> np.ndarray:
    """The cells that the rule keeps free of mines for a first click on (x, y), as bool (height, width)."""
    clear = np.zeros(shape, bool)
    reach = int(first_click == "opening")
    clear[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1] = first_click != "any"
    return clear


def check_countable_rule(first_click: Any) -> str:
    if first_click == "no_guess":
        raise InputError(
            "first_click='no_guess' leaves out layouts in a way that cannot be counted: "
            "'opening' gives the values of an ordinary board that looks the same"
        )
    return check_choice("first_click", first_click, FIRST_CLICKS[:-1])


def require_odds(log_layouts: float, mines: int, position: str = "this position") -> None:
    if log_layouts == NO_LAYOUT:
        raise no_layout_error(mines, position)
    if log_layouts == PAST_BUDGET:
        raise SolverLimitError(f"the numbers of {position} are too entangled to count within the solver's budget")


def no_layout_error(mines: int, position: str = "this position") -> ValueError:
    return InputError(f"no layout with mines={mines} fits the numbers of {position}")


def _within_limits(grids: np.ndarray) -> np.ndarray:
    if max(grids.shape[1:]) > MAX_SIDE:
        raise InputError(f"state must have sides from 1 to {MAX_SIDE}, got the shape {grids.shape[1:]}")
    return grids


def _checked_shape(shape: Any, room: tuple[int, ...]) -> tuple[int, ...]:
    if shape is None:
        return room
    if not isinstance(shape, tuple | list | np.ndarray):
        raise TypeError(f"shape must be (height, width), got {shape!r}")
    if np.array(shape, object).shape != (2,):
        raise InputError(f"shape must be (height, width), got {shape!r}")
    height = check_integer("the height in shape", shape[0], 1, room[0])
    return height, check_integer("the width in shape", shape[1], 1, room[1])


def _one_for_each(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    given = np.asarray(values)
    if given.shape != shape:
        raise InputError(f"{name} must be given once, or once for each of the {shape[0]} states, got {given.shape}")
    if given.size and given.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, got dtype {given.dtype}")
    return given.astype(np.int64)
