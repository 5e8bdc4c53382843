"""What a network gives for each cell, and how that becomes a move, in the same way by every route."""

import math
from typing import Any, NamedTuple

import numpy as np

from mines_agents.networks.graph.architecture import FIXED_INSET, SAME_LOGIT
from mines_env.config import OPENED_MINE, UNOPENED
from mines_env.plumbing.checks import InputError


def diverged(what: str) -> InputError:
    return InputError(
        f"the network's {what} are NaN or infinite, so its training has diverged. A lower learning_rate usually helps"
    )


def require_finite(logits: Any) -> None:
    """Refuse an array or a tensor of logits from which no move can be chosen."""
    if not math.isfinite(logits.sum().item()):
        raise diverged("outputs")


class Outputs(NamedTuple):
    """Each is (boards, cells): a tensor from the module, and an array from an agent.

    Attributes:
        logits: The policy. It is `MASKED` where a cell is not unopened.
        values: What opening the cell is worth. Only PPO trains it, so it is None after imitation.
        risks: The logit of a mine. Only imitation trains it, so it is None after PPO.
    """

    logits: Any
    values: Any
    risks: Any

    def without(self, untrained: str | None) -> "Outputs":
        return self if untrained is None else self._replace(**{untrained: None})


def promised_starts(states: np.ndarray, promises_zero: Any) -> np.ndarray:
    """Which of the state layers, padded or not, await a first click that is promised a zero."""
    if not np.any(promises_zero):
        return np.zeros(len(states), bool)
    return ((states == UNOPENED) | (states == OPENED_MINE)).all(axis=(1, 2)) & promises_zero


def barred_cells(states: np.ndarray, promised: np.ndarray, start: str) -> np.ndarray:
    """bool (boards, cells): all but the unopened cells. A fixed start is (2, 2), or the middle of a short side."""
    barred = states != UNOPENED
    for board in np.flatnonzero(promised) if start == "fixed" else ():
        on_board = states[board] != OPENED_MINE
        barred[board] = True
        barred[board, min(FIXED_INSET, on_board[:, 0].sum() // 2), min(FIXED_INSET, on_board[0].sum() // 2)] = False
    return barred.reshape(len(states), states.shape[1] * states.shape[2])


def break_ties(logits: np.ndarray) -> np.ndarray:
    """Logits (boards, cells) in which the best cells are exactly equal, so that `argmax` takes the first."""
    best = logits.max(axis=1, keepdims=True)
    return np.where(logits >= best - SAME_LOGIT, best, logits)
