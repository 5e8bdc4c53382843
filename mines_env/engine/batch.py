"""A task played on many boards at once. The Gymnasium and Stable-Baselines3 adapters both wrap it."""

import functools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from mines_env._support.checks import InputError, check_integer
from mines_env._support.recycling import Recycler
from mines_env.engine.boards import Boards
from mines_env.engine.stepping import first_off_board, observe, step_batch
from mines_env.task import Task, warn_of_finished_game


class Step(NamedTuple):
    """What one step returns, a row a board. Every array is the caller's to keep."""

    observations: np.ndarray
    masks: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    won: np.ndarray


class Batch:
    def __init__(self, task: Task, size: int, num_threads: int = 1) -> None:
        self.task = task
        self.size = check_integer("num_envs", size, 1)
        threads = min(check_integer("num_threads", num_threads, 1), self.size)
        self.boards = Boards(task.config, self.size)
        self.started = False
        bounds = [self.size * thread // threads for thread in range(threads + 1)]
        self._shares = [slice(first, last) for first, last in pairwise(bounds)]
        self._scratches = [self.boards.scratch, *(self.boards.scratch.copy() for _ in range(threads - 1))]
        self._observations = Recycler(self.size * math.prod(task.observation_shape), np.uint8)
        self._masks = Recycler(self.size * task.config.cells, np.int8)

    def reset(
        self, chosen: np.ndarray | None = None, layout: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Start the next game on the chosen boards, and return every board's observation and mask."""
        self.boards.start(chosen, layout)
        self.started = True
        observations, masks = self._new_outputs()
        observe(self.boards.states, observations, masks)
        return self._shaped(observations), masks

    def step(self, actions: Any, *, restart_finished: bool) -> Step:
        """Play one action a board. A finished board starts anew, or else stays as it is and warns."""
        self.require_reset()
        cells = self._checked(actions)
        boards, size = self.boards, self.size
        if boards.config.first_click == "no_guess":
            boards.place_no_guess(cells)
        observations, masks = self._new_outputs()
        results = (np.empty(size), np.empty(size, bool), np.empty(size, bool), np.empty(size, bool))
        rows = (boards.games, boards.states, boards.hidden, cells, observations, masks, *results)
        if self._run(rows, restart_finished) and not restart_finished:
            warn_of_finished_game()
        return Step(self._shaped(observations), masks, *results)

    def restart(self, finished: np.ndarray, step: Step) -> None:
        """Start the next game on the finished boards, and show it in the step's observations and masks."""
        self.boards.start(finished)
        step.masks[finished] = 1
        step.observations[finished] = 0
        if self.task.is_one_hot:
            step.observations[finished, 0] = 1

    def require_reset(self) -> None:
        if not self.started:
            raise ResetNeeded("there are no games yet: call reset() first")

    def _run(self, rows: tuple[Any, ...], restart: bool) -> int:
        def run_share(thread: int) -> int:
            share = [array[self._shares[thread]] for array in rows]
            return step_batch(*share, self._scratches[thread], self.task.settings, restart)  # type: ignore[call-arg]

        if len(self._shares) == 1:
            return step_batch(*rows, self._scratches[0], self.task.settings, restart)  # type: ignore[call-arg]
        pool = _thread_pool(os.getpid(), len(self._shares) - 1)
        others = [pool.submit(run_share, thread) for thread in range(1, len(self._shares))]
        return run_share(0) + sum(other.result() for other in others)

    def _checked(self, actions: Any) -> np.ndarray:
        given = np.asarray(actions)
        last = self.task.config.cells - 1
        if given.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers from 0 to {last}, got dtype {given.dtype}")
        if given.shape != (self.size,):
            raise InputError(f"actions must have the shape ({self.size},), got {given.shape}")
        cells = given.astype(np.int64)
        if (slot := first_off_board(cells, last + 1)) >= 0:
            raise InputError(f"actions must be integers from 0 to {last}, got {given[slot]} in slot {slot}")
        return cells

    def _new_outputs(self) -> tuple[np.ndarray, np.ndarray]:
        cells = self.task.config.cells
        return self._observations.take().reshape(self.size, -1, cells), self._masks.take().reshape(self.size, cells)

    def _shaped(self, observations: np.ndarray) -> np.ndarray:
        return observations.reshape(self.size, *self.task.observation_shape)


@functools.cache
def _thread_pool(process_id: int, threads: int) -> ThreadPoolExecutor:
    """A pool for each process, because a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="mines-env")
