"""All that we take from Gymnasium's private parts. Without them a large batch takes more memory."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space


def lean_batch_space(single: Any, count: int) -> spaces.Space:
    """As `batch_space`, which stores four bytes of bounds for every entry: twice what the boards take."""
    if isinstance(single, spaces.Dict):
        return spaces.Dict({key: lean_batch_space(part, count) for key, part in single.items()})
    space = copy.deepcopy(single)
    shape = (count, *single.shape)
    with suppress(AttributeError):
        space._shape = shape
        for bound in ("low", "high", "bounded_below", "bounded_above"):
            setattr(space, bound, np.broadcast_to(getattr(space, bound), shape))
        if space.shape == shape:
            return space
    return batch_space(single, count)
