"""Large output arrays without the cost of new memory, whose first touch can take longer than a step."""

import sys
from typing import Any

import numpy as np

# A caller usually holds one step's output while the next is made.
_KEPT = 2


class Recycler:
    """Hands out flat arrays, and hands one out again only when nothing else refers to it.

    Views, tensors and buffers all hold a reference to the array whose memory they share.
    """

    def __init__(self, size: int, dtype: Any) -> None:
        self._size = size
        self._dtype = dtype
        self._arrays = [np.empty(0)]
        self._references_when_free = self._references(0)
        self._arrays.clear()

    def take(self) -> np.ndarray:
        for index in range(len(self._arrays)):
            if self._references(index) == self._references_when_free:
                return self._arrays[index]
        self._arrays = [np.empty(self._size, self._dtype), *self._arrays[: _KEPT - 1]]
        return self._arrays[0]

    def _references(self, index: int) -> int:
        return sys.getrefcount(self._arrays[index])

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._size, self._dtype)
