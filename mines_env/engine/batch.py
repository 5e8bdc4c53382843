"""Many boards, stepped at once. The Gymnasium and Stable-Baselines3 adapters play through it."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from mines_env.engine.boards import Boards
from mines_env.engine.buffer_pool import BufferPool
from mines_env.engine.observations import PLANES, observe, scale
from mines_env.engine.stepping import first_off_board, step_batch, take_endings
from mines_env.plumbing.checks import InputError, check_integer
from mines_env.plumbing.compiling import fixed_types

Infos = dict[str, np.ndarray]  # More for `info`, with a row for each board.

_observe = fixed_types(observe)


class Step(NamedTuple):
    """What one step returns, a row a board. Every array is the caller's to keep."""

    codes: np.ndarray  # (boards, planes, cells), from which `Batch.observations_of` makes the observations.
    masks: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    won: np.ndarray
    were_over: int  # How many games had ended before this step.
    infos: Infos


class Endings(NamedTuple):
    """How the games that a step ended last looked."""

    slots: np.ndarray
    observations: Any  # One for each of `slots`. The others have a row for every board.
    finished: np.ndarray
    masks: np.ndarray
    won: np.ndarray
    infos: Infos


class StepHook:
    """Something that a task adds to the plain game. It is called around each move."""

    def before_move(self, cells: np.ndarray) -> None:
        """`cells` holds each board's own cell, or `NO_MOVE`."""

    def after_move(self, rewards: np.ndarray) -> None:
        """It may change the rewards."""

    def after_start(self, chosen: np.ndarray) -> None:
        """The `chosen` boards have new games."""

    def show(self, codes: np.ndarray, masks: np.ndarray, infos: Infos) -> None:
        """It may change what the player gets to see."""


class LayoutSeeds(StepHook):
    def __init__(self, boards: Boards) -> None:
        self._boards = boards

    def show(self, codes: np.ndarray, masks: np.ndarray, infos: Infos) -> None:
        infos["layout_seed"] = self._boards.layout_keys()[0].astype(np.int64)


class Batch:
    """Steps `boards` by one record of `stepping.SETTINGS`, and shows them in the form that `observation` names."""

    def __init__(self, boards: Boards, settings: np.ndarray, observation: str, num_threads: int = 1) -> None:
        self.boards = boards
        self.hooks: list[StepHook] = []
        self.size, self.cells = boards.states.shape
        self.started = False
        self.settings = settings
        threads = min(check_integer("num_threads", num_threads, 1), self.size)
        bounds = [self.size * thread // threads for thread in range(threads + 1)]
        self._shares = [slice(first, last) for first, last in pairwise(bounds)]
        self._scratches = [boards.scratch, *(boards.scratch.copy() for _ in range(threads - 1))]
        # By process: a forked child inherits a pool without its threads.
        self._pools: dict[int, ThreadPoolExecutor] = {}
        self._planes = PLANES if observation == "one_hot" else 1
        self._shape = (-1, *boards.shape) if observation == "state" else (-1, self._planes, *boards.shape)
        self._blank = np.zeros((1, self.cells), np.uint8)
        self._codes = BufferPool((self.size, self._planes, self.cells), np.uint8)
        self._masks = BufferPool((self.size, self.cells), np.int8)
        self._final_masks = BufferPool((self.size, self.cells), np.int8)
        self._scaled = BufferPool((self.size, 1, self.cells), np.float32) if observation == "scaled" else None

    def new_outputs(self) -> tuple[np.ndarray, np.ndarray]:
        """Room for the codes and the masks of one step."""
        return self._codes.take(), self._masks.take()

    def rules_of(self, slot: int) -> tuple[np.ndarray, np.ndarray]:
        """The scratch array and the settings with which a slot's game is played."""
        return self.boards.scratch, self.settings

    def show_new_games(self, chosen: np.ndarray, codes: np.ndarray, masks: np.ndarray) -> Infos:
        """Write every board's codes and mask, once the caller has started games on the `chosen` boards."""
        self.started = True
        _observe(self.boards.states, codes, masks)
        infos: Infos = {}
        for hook in self.hooks:
            hook.after_start(chosen)
            hook.show(codes, masks, infos)
        return infos

    def step(self, actions: Any, restart_finished: bool) -> Step:
        """Play one action a board. A board whose game is over starts anew, or else stays as it is."""
        self.require_reset()
        cells = self._checked(actions)
        boards = self.boards
        boards.prepare(cells)
        for hook in self.hooks:
            hook.before_move(cells)
        codes, masks = self.new_outputs()
        rewards = np.empty(self.size)
        terminated = np.empty(self.size, bool)
        truncated = np.empty(self.size, bool)
        won = np.empty(self.size, bool)
        rows = (boards.games, boards.states, boards.hidden, cells, codes, masks, rewards, terminated, truncated, won)
        were_over = self._run(rows, restart_finished)
        infos: Infos = {}
        for hook in self.hooks:
            hook.after_move(rewards)
            hook.show(codes, masks, infos)
        return Step(codes, masks, rewards, terminated, truncated, won, were_over, infos)

    def restart_finished(self, step: Step) -> Endings | None:
        """Start the next game at once where this step has ended one. The step then shows the new game."""
        finished = step.terminated | step.truncated
        slots = finished.nonzero()[0]
        if not len(slots):
            return None
        codes = np.empty((len(slots), self._planes, self.cells), np.uint8)
        masks = self._final_masks.take()
        take_endings(finished, self._blank, step.codes, step.masks, codes, masks)
        endings = Endings(
            slots, self._final_observations(codes, slots), finished, masks, step.won.copy(), {**step.infos}
        )
        step.won.fill(False)
        self.boards.start(finished)
        if self.hooks:
            step.infos.update(self.show_new_games(finished, step.codes, step.masks))
        return endings

    def observations_of(self, codes: np.ndarray) -> Any:
        return self._layers_of(codes)

    def require_reset(self) -> None:
        if not self.started:
            raise ResetNeeded("there is no game yet: call reset() first")

    def close(self) -> None:
        pool = self._pools.pop(os.getpid(), None)
        if pool:
            pool.shutdown()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": {}}

    def _final_observations(self, codes: np.ndarray, slots: np.ndarray) -> Any:
        return self._layers_of(codes)

    def _layers_of(self, codes: np.ndarray) -> np.ndarray:
        if self._scaled is None:
            return codes.reshape(self._shape)
        values = self._scaled.take() if len(codes) == self.size else np.empty(codes.shape, np.float32)
        scale(codes, values)
        return values.reshape(self._shape)

    def _run(self, rows: tuple[Any, ...], restart: bool) -> int:
        if len(self._shares) == 1:
            return step_batch(*rows, self._scratches[0], self.settings, restart)  # type: ignore[call-arg]
        process = os.getpid()
        if process not in self._pools:
            self._pools[process] = ThreadPoolExecutor(len(self._shares) - 1, thread_name_prefix="mines-env")
        threads = range(1, len(self._shares))
        others = [self._pools[process].submit(self._run_share, thread, rows, restart) for thread in threads]
        return self._run_share(0, rows, restart) + sum(other.result() for other in others)

    def _run_share(self, thread: int, rows: tuple[Any, ...], restart: bool) -> int:
        share = [array[self._shares[thread]] for array in rows]
        return step_batch(*share, self._scratches[thread], self.settings, restart)  # type: ignore[call-arg]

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
