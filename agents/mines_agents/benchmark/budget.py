"""The one count of steps that all of a trial's environments share."""

import os
from collections.abc import Callable
from typing import Any, NoReturn, Self

from mines_env.engine.randomness import derive_seeds
from mines_env.plumbing.checks import InputError, check_seed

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
