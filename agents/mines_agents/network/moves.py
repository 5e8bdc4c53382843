"""From logits to a move, in the same way by every route."""

from typing import Any

import numpy as np

from mines_agents.network.architecture import FIXED_INSET, SAME_LOGIT
from mines_env.config import OPENED_MINE, UNOPENED


def promised_starts(states: np.ndarray, promises_zero: Any) -> np.ndarray:
    """Which of the state layers, padded or not, await a first click that is promised a zero."""
    if not np.any(promises_zero):
        return np.zeros(len(states), bool)
    return ((states == UNOPENED) | (states == OPENED_MINE)).all(axis=(1, 2)) & promises_zero


def barred_by_fixed_start(states: np.ndarray, promised: np.ndarray) -> np.ndarray:
    """bool (boards, cells): on the promised boards, every cell but (2, 2), or the middle of a shorter side."""
    barred = np.zeros(states.shape, bool)
    for board in np.flatnonzero(promised):
        on_board = states[board] != OPENED_MINE
        barred[board] = True
        barred[board, min(FIXED_INSET, on_board[:, 0].sum() // 2), min(FIXED_INSET, on_board[0].sum() // 2)] = False
    return barred.reshape(len(states), states.shape[1] * states.shape[2])


def levelled(logits: np.ndarray) -> np.ndarray:
    """Logits (boards, cells) in which the best cells are exactly equal, so that `argmax` takes the first."""
    best = logits.max(axis=1, keepdims=True)
    return np.where(logits >= best - SAME_LOGIT, best, logits)
