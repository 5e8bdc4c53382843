"""Large output arrays without the cost of new memory, whose first touch can take longer than a step."""

import sys
from typing import Any

import numpy as np

# A caller usually holds one step's output while the next is made.
_KEPT = 2


class BufferPool:
    """Hands out arrays of one shape, and hands one out again only when nothing else refers to it.

    Views, tensors and buffers all hold a reference to the array whose memory they share.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self._shape = shape
        self._dtype = dtype
        self._arrays = [np.empty(0)]
        for array in self._arrays:  # Counted as in `take`, since versions of Python count differently.
            self._references_when_free = sys.getrefcount(array)
        self._arrays.clear()

    def take(self) -> np.ndarray:
        for array in self._arrays:
            if sys.getrefcount(array) == self._references_when_free:
                return array.view()
        self._arrays = [np.empty(self._shape, self._dtype), *self._arrays[: _KEPT - 1]]
        return self._arrays[0].view()

    def __reduce__(self) -> tuple[Any, ...]:
        return BufferPool, (self._shape, self._dtype)
