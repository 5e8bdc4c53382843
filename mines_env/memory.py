"""`Minesweeper-Memory-v0`: the same game, in which the player sees only what the last move opened."""

from typing import Any, NoReturn, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode

from mines_env.config import FLAG
from mines_env.engine.batch import Extra, Facts
from mines_env.engine.boards import Boards
from mines_env.engine.stepping import observe
from mines_env.env import MinesweeperEnv
from mines_env.plumbing.checks import InputError
from mines_env.task.keywords import Keywords, with_keywords
from mines_env.vector import MinesweeperVectorEnv

REPEAT_REWARD = -0.5  # At the usual -0.05, agents learn to stall, since any other move may hit a mine.


class _LastMoveOnly(Extra):
    def __init__(self, boards: Boards) -> None:
        self._boards = boards
        self._before = np.zeros_like(boards.states)
        self._views = np.zeros_like(boards.states)

    def before_move(self, cells: np.ndarray) -> None:
        self._before[:] = self._boards.states

    def after_move(self, rewards: np.ndarray) -> None:
        states = self._boards.states
        np.multiply(states, (states != self._before) & (states != FLAG), out=self._views)

    def after_start(self, chosen: np.ndarray) -> None:
        self._views[chosen] = self._boards.states[chosen]  # A start in mid-game is shown once.

    def show(self, observations: np.ndarray) -> Facts:
        observe(self._views, observations, self._before.view(np.int8))  # The masks go where nobody reads them.
        return {}


class _WithoutMasks:
    @property
    def action_masks(self) -> NoReturn:
        """There is none, and `hasattr` says so."""
        raise AttributeError("Minesweeper-Memory-v0 has no action_masks, since they would show the earlier moves")

    def _info(self, *arguments: Any) -> dict[str, Any]:
        info = super()._info(*arguments)  # type: ignore[misc]
        return {name: value for name, value in info.items() if not name.endswith("action_mask")}


class MemoryEnv(_WithoutMasks, MinesweeperEnv):
    """`MinesweeperEnv`, whose observation shows only the cells that the last move opened.

    Every other cell reads as unopened, so a repeat shows a blank board. There is no action mask. The keywords and
    the seeds are the same, but `repeat_reward` is -0.5 by default, and `risks` and `risk_reward` are refused.
    """

    @with_keywords(Keywords, repeat_reward=REPEAT_REWARD)
    def __init__(self, *, render_mode: str | None = None, **keywords: Unpack[Keywords]) -> None:
        _refuse_risks(keywords)
        super().__init__(render_mode=render_mode, **keywords)
        self._extras.append(_LastMoveOnly(self._boards))


class MemoryVectorEnv(_WithoutMasks, MinesweeperVectorEnv):
    """The native batch of `MemoryEnv`. Its arguments are those of `MinesweeperVectorEnv`."""

    @with_keywords(Keywords, repeat_reward=REPEAT_REWARD)
    def __init__(
        self,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        disable_env_checker: bool | None = None,
        **keywords: Unpack[Keywords],
    ) -> None:
        _refuse_risks(keywords)
        super().__init__(
            num_envs,
            render_mode=render_mode,
            autoreset_mode=autoreset_mode,
            max_episode_steps=max_episode_steps,
            num_threads=num_threads,
            **keywords,
        )
        self.batch.extras.append(_LastMoveOnly(self.batch.boards))


def _refuse_risks(keywords: Keywords) -> None:
    for name in ("risks", "risk_reward"):
        if keywords.get(name):
            raise InputError(f"{name} is not offered in Minesweeper-Memory-v0, since it would show the earlier moves")
