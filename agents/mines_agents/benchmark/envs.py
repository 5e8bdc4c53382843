"""A trial's environments: ours, with one count of steps, hashed seeds and no way to change the task.

They are subclasses and not wrappers, so that `env.unwrapped` is counted too.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from mines_agents.benchmark.tasks import Task
from mines_env.config import PLAYING
from mines_env.engine.batch import StepHook
from mines_env.engine.boards import Boards
from mines_env.engine.randomness import derive_seeds
from mines_env.env import MinesweeperEnv
from mines_env.memory import MemoryEnv, MemoryVectorEnv
from mines_env.mixed.env import MinesweeperMixedEnv, MixedVectorEnv
from mines_env.plumbing.checks import InputError, check_seed
from mines_env.task.base import BaseEnv
from mines_env.vector import MinesweeperVectorEnv

_TRIAL_STREAM = 0xBE7C4
_TUNING_STREAM = 0x7C9E
_ELSEWHERE = (
    "a trial's environments cannot go to another process or to a file, because their steps would not be counted. "
    "Use trial.make_vec or trial.make_vec_env, which are faster than subprocesses"
)


class BudgetSpent(Exception):
    """A step would pass the trial's budget. `run` catches this, and scores the agent as it then is."""


class Budget:
    """A copy of an environment shares it. `before_steps` is called before each step that it allows."""

    def __init__(self, steps: int, trial_seed: int, tuning: bool, before_steps: Callable[[], None]) -> None:
        self.steps = steps
        self.spent = 0
        self.is_closed = False
        self._salt = int(derive_seeds(trial_seed, _TUNING_STREAM if tuning else _TRIAL_STREAM)[0])
        self._before_steps = before_steps
        self._process = os.getpid()
        self._unseeded = 0

    def require_open(self) -> None:
        if os.getpid() != self._process:
            raise InputError(_ELSEWHERE)
        if self.is_closed:
            raise InputError("this belongs to a trial that has ended: each trial must make environments of its own")

    def spend(self, steps: int) -> None:
        self.require_open()
        if self.spent + steps > self.steps:
            raise BudgetSpent(f"{steps:,} more steps would pass the budget, of which {self.spent:,} are spent")
        self._before_steps()
        self.spent += steps

    def own_seed(self, seed: int | None) -> int:
        """A user's seed, hashed with the trial's. Without one, the next of the trial's own."""
        if seed is None:
            self._unseeded += 1
            return int(derive_seeds(derive_seeds(self._salt, self._unseeded), self._salt)[0])
        return int(derive_seeds(check_seed(seed), self._salt)[0])

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise InputError(_ELSEWHERE)


class _StepCounter(StepHook):
    def __init__(self, boards: Boards, budget: Budget) -> None:
        self._boards = boards
        self._budget = budget

    def before_move(self, cells: np.ndarray) -> None:
        games = self._boards.games
        self._budget.spend(int(np.count_nonzero((games["status"] == PLAYING) & ~games["truncated"])))


class _OfATrial(BaseEnv):
    """It comes before one of our environments among a class's bases."""

    def __init__(self, budget: Budget, *arguments: Any, **keywords: Any) -> None:
        budget.require_open()
        super().__init__(*arguments, **keywords)
        self.budget = budget
        self.batch.hooks.insert(0, _StepCounter(self.batch.boards, budget))
        self.batch.boards.seed([np.uint64(budget.own_seed(None)) for _ in range(self.batch.size)])

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.budget.require_open()
        if np.ndim(seed):
            seed = [None if one is None else self.budget.own_seed(one) for one in seed]
        elif seed is not None:
            seed = self.budget.own_seed(seed)
        return super().reset(seed=seed, options=options)  # type: ignore[misc]

    def starter(self, options: Any, chosen: np.ndarray | None) -> Callable[[], None]:
        for name in ("layout", "state"):
            if isinstance(options, dict) and options.get(name) is not None:
                raise InputError(f"the option {name!r} is refused in a trial, since it changes the task")
        return super().starter(options, chosen)


class _WithFixedBoards(_OfATrial):
    def set_boards(self, boards: Any, weights: Any = None) -> None:
        raise InputError("set_boards is refused in a trial, since it changes the task")


class _PlainEnv(_OfATrial, MinesweeperEnv): ...


class _PlainBatch(_OfATrial, MinesweeperVectorEnv): ...


class _MemoryEnv(_OfATrial, MemoryEnv): ...


class _MemoryBatch(_OfATrial, MemoryVectorEnv): ...


class _MixedEnv(_WithFixedBoards, MinesweeperMixedEnv): ...


class _MixedBatch(_WithFixedBoards, MixedVectorEnv): ...


class Classes(NamedTuple):
    ordinary: type  # Scored games are played in it.
    single: type
    batch: type


KINDS = {
    "plain": Classes(MinesweeperEnv, _PlainEnv, _PlainBatch),
    "memory": Classes(MemoryEnv, _MemoryEnv, _MemoryBatch),
    "mixed": Classes(MinesweeperMixedEnv, _MixedEnv, _MixedBatch),
}


def kind_of(task: Task) -> str:
    if task.is_memory:
        return "memory"
    return "mixed" if len(task.boards) > 1 else "plain"


def board_keywords(kind: str, boards: Sequence[Any]) -> dict[str, Any]:
    return {"boards": tuple(boards)} if kind == "mixed" else asdict(boards[0])
