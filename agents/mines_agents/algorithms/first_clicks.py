"""How DQN learns where to start.

A first click cannot hit a mine, so it is worth far more than a later guess that looks almost the same. A network can
hardly tell the two apart. It would take whatever cells it tries only as first clicks for safe ones, and start there.
But only the differences between first clicks decide a move, so their common level is mostly left out of the loss.
"""

import numpy as np

_SHARE_LEFT_OUT = 0.98  # Not all, so that the true values are still the best fit.
_MEMORY = 0.8


class FirstClickLevels:
    """The running mean error of the first clicks on each kind of board."""

    def __init__(self) -> None:
        self._sums: dict[int, np.ndarray] = {}

    def left_out(self, kinds: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Take in a batch of first clicks, and return the part of each error that they should not learn from."""
        levels = np.zeros_like(errors)
        for kind in np.unique(kinds).tolist():
            own = kinds == kind
            latest = np.array([weights[own] @ errors[own], weights[own].sum()])
            self._sums[kind] = _MEMORY * self._sums.get(kind, 0.0) + latest
            total, weight = self._sums[kind]
            levels[own] = total / weight
        return _SHARE_LEFT_OUT * levels
