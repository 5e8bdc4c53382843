"""Many boards, stepped at once. The Gymnasium and Stable-Baselines3 adapters and evaluation all play through it."""

import functools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from mines_env._support.recycling import Recycler
from mines_env.engine.boards import Boards
from mines_env.engine.stepping import first_off_board, observe, step_batch
from mines_env.shared.checks import InputError, check_integer


class Step(NamedTuple):
    """What one step returns, a row a board. Every array is the caller's to keep."""

    observations: np.ndarray
    masks: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    won: np.ndarray
    were_over: int  # How many games had ended before this step.


class Endings(NamedTuple):
    """How the games that a step ended last looked, a row for each of `slots`."""

    slots: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    won: np.ndarray
    moves: np.ndarray


class Batch:
    """Steps `boards` by one record of `stepping.SETTINGS`. `Task.new_batch` makes one."""

    def __init__(
        self, boards: Boards, settings: np.ndarray, observation_shape: tuple[int, ...], num_threads: int
    ) -> None:
        self.boards = boards
        self.size = len(boards.games)
        self.started = False
        self._settings, self._shape = settings, observation_shape
        threads = min(check_integer("num_threads", num_threads, 1), self.size)
        bounds = [self.size * thread // threads for thread in range(threads + 1)]
        self._shares = [slice(first, last) for first, last in pairwise(bounds)]
        self._scratches = [boards.scratch, *(boards.scratch.copy() for _ in range(threads - 1))]
        # By process: a forked child inherits a pool without its threads.
        self._pools: dict[int, ThreadPoolExecutor] = {}
        self._observations = Recycler(self.size * math.prod(observation_shape), np.uint8)
        self._masks = Recycler(self.size * boards.config.cells, np.int8)

    def show_new_games(self) -> tuple[np.ndarray, np.ndarray]:
        """Every board's observation and mask, once the caller has started games on `boards`."""
        self.started = True
        observations, masks = self._new_outputs()
        observe(self.boards.states, observations, masks)
        return observations.reshape(self.size, *self._shape), masks

    def step(self, actions: Any, *, restart_finished: bool) -> Step:
        """Play one action a board. A board whose game is over starts anew, or else stays as it is."""
        self.require_reset()
        cells = self._checked(actions)
        boards, size = self.boards, self.size
        boards.prepare(cells)
        observations, masks = self._new_outputs()
        results = (np.empty(size), np.empty(size, bool), np.empty(size, bool), np.empty(size, bool))
        rows = (boards.games, boards.states, boards.hidden, cells, observations, masks, *results)
        were_over = self._run(rows, restart_finished)
        return Step(observations.reshape(size, *self._shape), masks, *results, were_over)

    def step_and_restart(self, actions: Any) -> tuple[Step, Endings]:
        """Step, and start the next game at once where one ends. The step then shows the new game."""
        step = self.step(actions, restart_finished=False)
        finished = step.terminated | step.truncated
        slots = finished.nonzero()[0]
        last_views = (rows.take(slots, axis=0) for rows in (step.observations, step.masks, step.won))
        endings = Endings(slots, *last_views, self.boards.games["moves"][slots])  # type: ignore[call-arg]
        self.boards.start(finished)
        step.observations[slots], step.masks[slots] = self._untouched
        step.won[slots] = False
        return step, endings

    @functools.cached_property
    def _untouched(self) -> tuple[np.ndarray, np.ndarray]:
        cells = self.boards.config.cells
        observation, mask = np.empty(self._shape, np.uint8), np.empty((1, cells), np.int8)
        observe(np.zeros((1, cells), np.uint8), observation.reshape(1, -1, cells), mask)
        return observation, mask

    def require_reset(self) -> None:
        if not self.started:
            raise ResetNeeded("there are no games yet: call reset() first")

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.shutdown()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": {}}

    def _run(self, rows: tuple[Any, ...], restart: bool) -> int:
        def run_share(thread: int) -> int:
            share = [array[self._shares[thread]] for array in rows]
            return step_batch(*share, self._scratches[thread], self._settings, restart)  # type: ignore[call-arg]

        if len(self._shares) == 1:
            return step_batch(*rows, self._scratches[0], self._settings, restart)  # type: ignore[call-arg]
        if (process := os.getpid()) not in self._pools:
            self._pools[process] = ThreadPoolExecutor(len(self._shares) - 1, thread_name_prefix="mines-env")
        others = [self._pools[process].submit(run_share, thread) for thread in range(1, len(self._shares))]
        return run_share(0) + sum(other.result() for other in others)

    def _checked(self, actions: Any) -> np.ndarray:
        given = np.asarray(actions)
        last = self.boards.config.cells - 1
        if given.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers from 0 to {last}, got dtype {given.dtype}")
        if given.shape != (self.size,):
            raise InputError(f"actions must have the shape ({self.size},), got {given.shape}")
        cells = given.astype(np.int64)
        if (slot := first_off_board(cells, last + 1)) >= 0:
            raise InputError(f"actions must be integers from 0 to {last}, got {given[slot]} in slot {slot}")
        return cells

    def _new_outputs(self) -> tuple[np.ndarray, np.ndarray]:
        cells = self.boards.config.cells
        return self._observations.take().reshape(self.size, -1, cells), self._masks.take().reshape(self.size, cells)
