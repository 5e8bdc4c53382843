"""Many boards, stepped at once. The Gymnasium and Stable-Baselines3 adapters play through it."""

import functools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from mines_env.engine.boards import Boards
from mines_env.engine.stepping import first_off_board, observe, step_batch
from mines_env.plumbing.checks import InputError, check_integer
from mines_env.plumbing.recycling import Recycler

Facts = dict[str, np.ndarray]  # More for `info`, with a row for each board.


class Step(NamedTuple):
    """What one step returns, a row a board. Every array is the caller's to keep."""

    observations: Any
    masks: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    won: np.ndarray
    were_over: int  # How many games had ended before this step.
    facts: Facts


class Endings(NamedTuple):
    """How the games that a step ended last looked, a row for each of `slots`."""

    slots: np.ndarray
    observations: Any
    masks: np.ndarray
    won: np.ndarray
    moves: np.ndarray
    facts: Facts


class View(NamedTuple):
    """How a board is shown. With one plane it holds the codes, and with more it is one-hot."""

    shape: tuple[int, ...]
    values: np.ndarray | None  # What is shown in place of each code.

    def of(self, codes: np.ndarray) -> np.ndarray:
        boards = codes.reshape(-1, *self.shape)
        return boards if self.values is None else self.values.take(boards)


class Extra:
    """Something that a task adds to the plain game. A batch calls it around each move."""

    def before_move(self, cells: np.ndarray) -> None:
        """`cells` holds each board's own cell, or `NO_MOVE`."""

    def after_move(self, rewards: np.ndarray) -> None:
        """It may change the rewards."""

    def after_start(self, chosen: np.ndarray) -> None:
        """The `chosen` boards have new games."""

    def show(self, observations: np.ndarray) -> Facts:
        """It may change the observations, which are (boards, planes, cells)."""
        return {}


class LayoutSeeds(Extra):
    def __init__(self, boards: Boards) -> None:
        self._boards = boards

    def show(self, observations: np.ndarray) -> Facts:
        return {"layout_seed": self._boards.layout_keys()[0].astype(np.int64)}


class Batch:
    """Steps `boards` by one record of `stepping.SETTINGS`. `Task.new_batch` makes one."""

    def __init__(self, boards: Boards, settings: np.ndarray, view: View, num_threads: int, extras: list[Extra]) -> None:
        self.boards = boards
        self.extras = extras
        self.size, self.cells = boards.states.shape
        self.started = False
        self.settings = settings
        self._view = view
        threads = min(check_integer("num_threads", num_threads, 1), self.size)
        bounds = [self.size * thread // threads for thread in range(threads + 1)]
        self._shares = [slice(first, last) for first, last in pairwise(bounds)]
        self._scratches = [boards.scratch, *(boards.scratch.copy() for _ in range(threads - 1))]
        # By process: a forked child inherits a pool without its threads.
        self._pools: dict[int, ThreadPoolExecutor] = {}
        self._observations = Recycler(self.size * math.prod(view.shape), np.uint8)
        self._masks = Recycler(self.size * self.cells, np.int8)

    def show_new_games(self, chosen: np.ndarray | None = None) -> tuple[Any, np.ndarray, Facts]:
        """Every board's observation, mask and facts, once the caller has started games on the `chosen` boards."""
        self.started = True
        for extra in self.extras:
            extra.after_start(np.ones(self.size, bool) if chosen is None else chosen)
        observations, masks = self._new_outputs()
        observe(self.boards.state_layers().reshape(masks.shape), observations, masks)
        facts = self._facts(observations)
        return self._shown(observations), masks, facts

    def step(self, actions: Any, *, restart_finished: bool) -> Step:
        """Play one action a board. A board whose game is over starts anew, or else stays as it is."""
        self.require_reset()
        return self.play(self._checked(actions), restart_finished)

    def play(self, cells: np.ndarray, restart_finished: bool) -> Step:
        """As `step`, for checked cells of each board's own, which may be `NO_MOVE`."""
        boards = self.boards
        size = self.size
        boards.prepare(cells)
        for extra in self.extras:
            extra.before_move(cells)
        observations, masks = self._new_outputs()
        rewards = np.empty(size)
        terminated = np.empty(size, bool)
        truncated = np.empty(size, bool)
        won = np.empty(size, bool)
        rows = (boards.games, boards.states, boards.hidden, cells, observations, masks)
        were_over = self._run((*rows, rewards, terminated, truncated, won), restart_finished)
        for extra in self.extras:
            extra.after_move(rewards)
        facts = self._facts(observations) if self.extras else {}
        return Step(
            observations=self._shown(observations),
            masks=masks,
            rewards=rewards,
            terminated=terminated,
            truncated=truncated,
            won=won,
            were_over=were_over,
            facts=facts,
        )

    def step_and_restart(self, actions: Any) -> tuple[Step, Endings]:
        """Step, and start the next game at once where one ends. The step then shows the new game."""
        step = self.step(actions, restart_finished=False)
        finished = step.terminated | step.truncated
        slots = finished.nonzero()[0]
        endings = Endings(
            slots=slots,
            observations=self._each(step.observations, slots),
            masks=step.masks.take(slots, axis=0),
            won=step.won[slots],
            moves=self.boards.games["moves"][slots],
            facts={name: rows[slots] for name, rows in step.facts.items()},
        )
        self.boards.start(finished)
        step.won[slots] = False
        if not self.extras:
            step.observations[slots], step.masks[slots] = self._untouched
        elif len(slots):
            observations, masks, facts = self.show_new_games(finished)
            step = step._replace(observations=observations, masks=masks, facts=facts)
        return step, endings

    @functools.cached_property
    def _untouched(self) -> tuple[np.ndarray, np.ndarray]:
        observation = np.empty(self._view.shape, np.uint8)
        mask = np.empty((1, self.cells), np.int8)
        observe(np.zeros((1, self.cells), np.uint8), observation.reshape(1, -1, self.cells), mask)
        return self._view.of(observation), mask

    def require_reset(self) -> None:
        if not self.started:
            raise ResetNeeded("there are no games yet: call reset() first")

    def close(self) -> None:
        pool = self._pools.pop(os.getpid(), None)
        if pool:
            pool.shutdown()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": {}}

    def _run(self, rows: tuple[Any, ...], restart: bool) -> int:
        def run_share(thread: int) -> int:
            share = [array[self._shares[thread]] for array in rows]
            return step_batch(*share, self._scratches[thread], self.settings, restart)  # type: ignore[call-arg]

        if len(self._shares) == 1:
            return step_batch(*rows, self._scratches[0], self.settings, restart)  # type: ignore[call-arg]
        process = os.getpid()
        if process not in self._pools:
            self._pools[process] = ThreadPoolExecutor(len(self._shares) - 1, thread_name_prefix="mines-env")
        others = [self._pools[process].submit(run_share, thread) for thread in range(1, len(self._shares))]
        return run_share(0) + sum(other.result() for other in others)

    def _checked(self, actions: Any) -> np.ndarray:
        given = np.asarray(actions)
        last = self.cells - 1
        if given.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers from 0 to {last}, got dtype {given.dtype}")
        if given.shape != (self.size,):
            raise InputError(f"actions must have the shape ({self.size},), got {given.shape}")
        cells = given.astype(np.int64)
        slot = first_off_board(cells, last + 1)
        if slot >= 0:
            raise InputError(f"actions must be integers from 0 to {last}, got {given[slot]} in slot {slot}")
        return cells

    def _new_outputs(self) -> tuple[np.ndarray, np.ndarray]:
        size = self.size
        cells = self.cells
        return self._observations.take().reshape(size, -1, cells), self._masks.take().reshape(size, cells)

    def _facts(self, observations: np.ndarray) -> Facts:
        return {name: rows for extra in self.extras for name, rows in extra.show(observations).items()}

    def _shown(self, observations: np.ndarray) -> Any:
        return self._view.of(observations)

    def _each(self, observations: Any, slots: np.ndarray) -> Any:
        """Copies of some boards' observations, to iterate over."""
        return observations.take(slots, axis=0)
