"""The rules of `engine.rules` once more, on whole arrays. A test holds the two together, step for step.

The dear parts are loops, which a board that has nothing to do leaves at once.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from mines_env.config import OPENED_0, OPENED_MINE, UNOPENED, Configuration
from mines_env.jax.randomness import Wide, draw_cells

_WORD = 32
_PLACES = np.arange(_WORD, dtype=np.uint32)[None, None]


def place_mines(config: Configuration, stream: Wide, clicked: Array, is_needed: Array) -> Array:
    """A layout, bool (height, width), for a first click on the one cell that `clicked` holds.

    The native rules draw cells one by one, and skip those that are taken. Here a block is drawn at once, and
    each cell's first draw counts.
    """
    kept_clear = {"any": jnp.zeros_like(clicked), "safe": clicked}.get(config.first_click)
    kept_clear = (_sum_of_block(clicked) > 0 if kept_clear is None else kept_clear).ravel()
    is_dense = 2 * config.mines > config.cells  # Then the safe cells are drawn.
    goal = config.cells - config.mines if is_dense else config.mines + kept_clear.sum(dtype=jnp.int32)
    block = _draws_that_nearly_always_do(config)
    turns = jnp.arange(block, dtype=jnp.int16 if block < 2**14 else jnp.int32)

    def draw_block(carried: tuple[Array, Array, Any]) -> tuple[Array, Array, Any]:
        taken, drawn, _ = carried
        cells = draw_cells(stream, drawn + 1 + turns.astype(jnp.uint32), config.cells)
        first_turns = jnp.where(taken, -1, block).astype(turns.dtype).at[cells].min(turns, mode="drop")
        taken = _earliest(first_turns, goal, block)
        return taken, drawn + block, taken.sum(dtype=jnp.int32) < goal

    # Under `shard_map`, a carry must vary across devices from the start, so each begins from something that does.
    none = stream.low & 0
    first = (kept_clear | none.astype(bool), none, is_needed | none.astype(bool))
    taken = lax.while_loop(lambda carried: carried[2], draw_block, first)[0]
    return (~taken if is_dense else taken & ~kept_clear).reshape(config.shape)


def _earliest(turns: Array, count: Any, end: int) -> Array:
    """The `count` cells of the lowest turns, or all whose turn is before `end`. Bisecting is quicker than sorting."""

    def narrow(limit: Array, step: Any) -> tuple[Array, None]:
        further = jnp.minimum(limit + step, end)
        return jnp.where((turns < further).sum(dtype=jnp.int32) <= count, further, limit), None

    steps = (1 << np.arange(end.bit_length())[::-1]).astype(turns.dtype)
    return turns < lax.scan(narrow, turns[0] & 0, steps)[0]


def _draws_that_nearly_always_do(config: Configuration) -> int:
    wanted = min(config.mines, config.cells - config.mines)
    expected = -config.cells * math.log1p(-wanted / config.cells)
    return math.ceil(expected + 5 * math.sqrt(max(expected - wanted, 0)) + 4)


def hidden_layer(mines: Array) -> Array:
    """What each cell will show once it is opened."""
    return jnp.where(mines, OPENED_MINE, OPENED_0 + _sum_of_block(mines)).astype(jnp.uint8)


def is_blind(state: Array, clicked: Array) -> Array:
    """Whether no cell around the clicked one is open."""
    near = _sum_of_block(clicked.astype(jnp.uint8)) > 0
    return ~(near & (state != UNOPENED)).any()


def _sum_of_block(layer: Array) -> Array:
    padded = jnp.pad(layer.astype(jnp.uint8), 1)
    columns = padded[:-2] + padded[1:-1] + padded[2:]
    return columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:]


def cascade(is_needed: Array, hidden: Array, clicked: Array) -> Array:
    """The cells that a click opens. The reached zeros grow by one ring until nothing changes, with rows as bits."""
    zeros = _packed(hidden == OPENED_0)

    def grow(carried: tuple[Array, Any]) -> tuple[Array, Any]:
        reached = carried[0] | _ring(carried[0] & zeros)
        return reached, (zeros & (reached ^ carried[0])).any()

    first = _packed(clicked)
    reached = lax.while_loop(lambda carried: carried[1], grow, (first, is_needed))[0]
    return (reached[..., None] >> _PLACES & 1).reshape(len(hidden), -1)[:, : hidden.shape[1]].astype(bool)


def _packed(layer: Array) -> Array:
    """uint32 (height, words)."""
    padded = jnp.pad(layer, ((0, 0), (0, -layer.shape[1] % _WORD))).reshape(len(layer), -1, _WORD)
    return (padded.astype(jnp.uint32) << _PLACES).sum(axis=2, dtype=jnp.uint32)


def _ring(bits: Array) -> Array:
    rows = jnp.pad(bits, ((1, 1), (0, 0)))
    columns = rows[:-2] | bits | rows[2:]
    words = jnp.pad(columns, ((0, 0), (1, 1)))
    return columns | columns << 1 | columns >> 1 | words[:, :-2] >> _WORD - 1 | words[:, 2:] << _WORD - 1
