"""What one environment and a batch have in common. `OneBoard`, or its like in `mixed`, says which boards they play."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from mines_env.engine.batch import Batch, LayoutSeeds
from mines_env.engine.observations import OBSERVATIONS, space_of_board
from mines_env.game import new_boards
from mines_env.plumbing.checks import check_choice
from mines_env.starts import Start
from mines_env.task.keywords import BoardKeywords, PlayKeywords, step_settings


@dataclass(kw_only=True, eq=False, repr=False)
class BaseEnv(PlayKeywords):
    observation: str = "state"
    render_mode: str | None = None

    _shows_masks = True

    def starter(self, options: Any, chosen: np.ndarray | None) -> Callable[[], None]:
        # It checks the options of a reset, and returns what then starts games. A batch gives its `chosen` slots.
        raise NotImplementedError

    def _new_batch(self, size: int, max_episode_steps: int | None, num_threads: int) -> Batch:
        raise NotImplementedError

    def _single_observation_space(self) -> spaces.Space:
        raise NotImplementedError

    def _set_up(self, size: int, max_episode_steps: int | None = None, num_threads: int = 1) -> None:
        """Make the batch, with a hook for each keyword that goes beyond the plain game."""
        check_choice("observation", self.observation, OBSERVATIONS)
        self.batch = self._new_batch(size, max_episode_steps, num_threads)
        boards = self.batch.boards
        if self.num_layouts:
            boards.limit_layouts(self.first_layout, self.num_layouts)
            self.batch.hooks.append(LayoutSeeds(boards))
        if self.risks or self.risk_reward:
            from mines_env.solver.risks import Risks  # Late, so that other tasks never wait for the solver.

            self.batch.hooks.append(Risks(boards, self.risks, self.risk_reward))

    def _layers_to_draw(self) -> list[np.ndarray]:
        boards = self.batch.boards
        if self.render_mode == "human" and self.batch.size > 1:  # One window needs boards of one size.
            return list(boards.state_layers())
        return [boards.view_of(slot).state_layers()[0] for slot in range(self.batch.size)]


@dataclass(kw_only=True, eq=False, repr=False)
class OneBoard(BoardKeywords, BaseEnv):
    def starter(self, options: Any, chosen: np.ndarray | None) -> Callable[[], None]:
        start = Start.from_options(self.config, options, chosen)
        return lambda: start.begin(self.batch.boards, chosen)

    def _new_batch(self, size: int, max_episode_steps: int | None, num_threads: int) -> Batch:
        settings = step_settings(self, self.config, max_episode_steps)
        return Batch(new_boards(self.config, size), settings, self.observation, num_threads)

    def _single_observation_space(self) -> spaces.Space:
        return space_of_board(self.config.shape, self.observation)


def draw_seed(generator: np.random.Generator) -> int:
    """A game's seed from a generator that a user has set as `np_random`."""
    return int(generator.integers(2**64, dtype=np.uint64))


def warn_of_finished_game() -> None:
    warnings.warn("step() was called on a finished game, which changes nothing: call reset()", stacklevel=3)
