"""`Minesweeper-Memory-v0`: the same game, in which the player sees only what the last move opened."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from mines_env.config import FLAG, UNOPENED
from mines_env.engine.batch import Infos, StepHook
from mines_env.engine.boards import Boards
from mines_env.engine.observations import observe
from mines_env.env import MinesweeperEnv
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.compiling import fixed_types, kernel
from mines_env.task.base import OneBoard
from mines_env.vector import MinesweeperVectorEnv


class _LastMoveOnly(StepHook):
    def __init__(self, boards: Boards) -> None:
        self._boards = boards
        self._before = np.zeros_like(boards.states)
        self._views = np.zeros_like(boards.states)

    def before_move(self, cells: np.ndarray) -> None:
        self._before[:] = self._boards.states

    def after_start(self, chosen: np.ndarray) -> None:
        self._before[chosen] = UNOPENED  # A start in mid-game is shown once.

    def show(self, codes: np.ndarray, masks: np.ndarray, infos: Infos) -> None:
        _observe_changes(self._boards.states, self._before, self._views, codes, masks)


@fixed_types
@kernel
def _observe_changes(
    states: np.ndarray, before: np.ndarray, views: np.ndarray, codes: np.ndarray, masks: np.ndarray
) -> None:
    for cell in range(states.size):
        code = states.flat[cell]
        is_new = (code != before.flat[cell]) & (code != FLAG)
        views.flat[cell] = code if is_new else UNOPENED
    observe(views, codes, masks)


@dataclass(kw_only=True, eq=False, repr=False)
class _Memory(OneBoard):
    repeat_reward: float = -0.5  # At the usual -0.05, agents learn to stall, since any other move may hit a mine.

    _shows_masks = False

    def __post_init__(self) -> None:
        for name in ("risks", "risk_reward"):
            if getattr(self, name):
                raise InputError(
                    f"{name} is not offered in Minesweeper-Memory-v0, since it would show the earlier moves"
                )
        super().__post_init__()
        self.batch.hooks.append(_LastMoveOnly(self.batch.boards))

    @property
    def action_masks(self) -> NoReturn:
        """There is none, and `hasattr` says so."""
        raise AttributeError("Minesweeper-Memory-v0 has no action_masks, since they would show the earlier moves")


@dataclass(kw_only=True, eq=False, repr=False)
class MemoryEnv(_Memory, MinesweeperEnv):
    """`MinesweeperEnv`, whose observation shows only the cells that the last move opened.

    Every other cell reads as unopened, so a repeat shows a blank board. There is no action mask. The keywords and
    the seeds are the same, but `repeat_reward` is -0.5 by default, and `risks` and `risk_reward` are refused.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class MemoryVectorEnv(_Memory, MinesweeperVectorEnv):
    """The native batch of `MemoryEnv`. Its arguments are those of `MinesweeperVectorEnv`."""
