"""Work that only a few boards of a batch need. Plain `vmap` would make every board pay for it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

_BOARDS_AT_ONCE = 32


def where_needed(function: Callable[..., Array], is_needed: Array, otherwise: Array, *arguments: Any) -> Array:
    """`function(is_needed, *arguments)` if it is needed. Under `vmap`, only the boards that need it call it."""

    @custom_vmap
    def for_one(is_needed: Array, otherwise: Array, arguments: Any) -> Array:
        return jnp.where(is_needed, function(is_needed, *arguments), otherwise)

    @for_one.def_vmap
    def for_many(size: int, are_batched: Any, *given: Any) -> tuple[Array, bool]:
        def batched(is_batched: bool, array: Array) -> Array:
            return array if is_batched else jnp.broadcast_to(array, (size, *array.shape))

        are_needed, results, arguments = jax.tree.map(batched, list(are_batched), list(given))
        at_once = min(size, _BOARDS_AT_ONCE)
        (boards,) = jnp.nonzero(are_needed, size=size + at_once, fill_value=size)
        count = are_needed.sum(dtype=jnp.int32)

        def do_some(carried: tuple[Array, Array]) -> tuple[Array, Array]:
            done, results = carried
            some = lax.dynamic_slice_in_dim(boards, done, at_once)
            own = jax.tree.map(lambda array: array.at[some].get(mode="clip"), arguments)
            return done + at_once, results.at[some].set(jax.vmap(function)(some < size, *own), mode="drop")

        # Under `shard_map`, a carry must vary across devices from the start, so it begins from something that does.
        none = count & 0
        first = (none, jnp.where(none == 0, results, results))
        return lax.while_loop(lambda carried: carried[0] < count, do_some, first)[1], True

    return for_one(is_needed, otherwise, arguments)
