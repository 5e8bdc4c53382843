"""A trial's environments: ours, with counted steps, hashed seeds and no way to change the task.

They are subclasses and not wrappers, so that `env.unwrapped` is counted too.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from mines_agents.benchmark.budget import Budget
from mines_agents.benchmark.tasks import Task
from mines_env.config import PLAYING
from mines_env.engine.batch import Extra
from mines_env.engine.boards import Boards
from mines_env.env import MinesweeperEnv
from mines_env.memory import MemoryEnv, MemoryVectorEnv
from mines_env.mixed.env import MinesweeperMixedEnv
from mines_env.mixed.vector import MixedVectorEnv
from mines_env.plumbing.checks import InputError
from mines_env.vector import MinesweeperVectorEnv


def _refuse_starts(options: Any) -> None:
    for name in ("layout", "state"):
        if isinstance(options, dict) and options.get(name) is not None:
            raise InputError(f"the option {name!r} is refused in a trial, since it changes the task")


class _OfATrial:
    budget: Budget

    def __init__(self, budget: Budget, *arguments: Any, **keywords: Any) -> None:
        budget.require_open()
        super().__init__(*arguments, **keywords)
        self.budget = budget


class _WithFixedBoards:
    def set_boards(self, *arguments: Any, **keywords: Any) -> None:
        if hasattr(self, "budget"):
            raise InputError("set_boards is refused in a trial, since it changes the task")
        super().set_boards(*arguments, **keywords)  # type: ignore[misc]


class _Single(_OfATrial):
    _is_seeded = False
    _is_running = False

    def reset(self: Any, *, seed: int | None = None, options: Any = None) -> Any:
        self.budget.require_open()
        _refuse_starts(options)
        own = None if seed is None and self._is_seeded else self.budget.own_seed(seed)
        self._is_seeded = True
        self._is_running = True
        return super().reset(seed=own, options=options)  # type: ignore[misc]

    def step(self: Any, action: Any) -> Any:
        self.budget.spend(int(self._is_running))
        outcome = super().step(action)  # type: ignore[misc]
        self._is_running = not (outcome[2] or outcome[3])
        return outcome


class _Meter(Extra):
    def __init__(self, boards: Boards, budget: Budget) -> None:
        self._boards = boards
        self._budget = budget

    def before_move(self, cells: np.ndarray) -> None:
        games = self._boards.games
        self._budget.spend(int(np.count_nonzero((games["status"] == PLAYING) & ~games["truncated"])))


class _Batch(_OfATrial):
    def __init__(self: Any, budget: Budget, *arguments: Any, **keywords: Any) -> None:
        super().__init__(budget, *arguments, **keywords)
        self.batch.extras.insert(0, _Meter(self.batch.boards, budget))
        self.batch.boards.seed([np.uint64(budget.own_seed(None)) for _ in range(self.num_envs)])

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.budget.require_open()
        if np.ndim(seed):
            seed = [None if one is None else self.budget.own_seed(one) for one in seed]
        elif seed is not None:
            seed = self.budget.own_seed(seed)
        return super().reset(seed=seed, options=options)  # type: ignore[misc]

    def starter(self, options: Any, chosen: np.ndarray) -> Callable[[], None]:
        _refuse_starts(options)
        return super().starter(options, chosen)  # type: ignore[misc]


def _joined(*bases: type) -> type:
    return type(f"Trial{bases[-1].__name__}", bases, {"__module__": __name__})


class Classes(NamedTuple):
    ordinary: type  # Scored games are played in it.
    single: type
    batch: type


KINDS = {
    "plain": Classes(MinesweeperEnv, _joined(_Single, MinesweeperEnv), _joined(_Batch, MinesweeperVectorEnv)),
    "memory": Classes(MemoryEnv, _joined(_Single, MemoryEnv), _joined(_Batch, MemoryVectorEnv)),
    "mixed": Classes(
        MinesweeperMixedEnv,
        _joined(_Single, _WithFixedBoards, MinesweeperMixedEnv),
        _joined(_Batch, _WithFixedBoards, MixedVectorEnv),
    ),
}


def kind_of(task: Task) -> str:
    if task.is_memory:
        return "memory"
    return "mixed" if len(task.boards) > 1 else "plain"


def board_keywords(kind: str, boards: Sequence[Any]) -> dict[str, Any]:
    return {"boards": tuple(boards)} if kind == "mixed" else asdict(boards[0])
