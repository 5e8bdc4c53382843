"""One run of a learner: one task, and one seed."""

import random
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from typing import Any

import gymnasium
import numpy as np

from mines_agents.agent import has_method
from mines_agents.benchmark.budget import Budget, BudgetSpent
from mines_agents.benchmark.cards import Outcome, packed
from mines_agents.benchmark.envs import KINDS
from mines_agents.benchmark.tasks import CURVE_POINTS, FIRST_SCORED_SEED, Task
from mines_agents.evaluation.results import Evaluation
from mines_agents.models.adapting import is_sb3
from mines_agents.players.loading import agent_of
from mines_agents.scoring.evaluate import evaluate
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.extras import needs_extra
from mines_env.task.keywords import RewardKeywords

_FREE_KEYWORDS = ("observation", *RewardKeywords.__annotations__)
_FIRST_TRAINING_LAYOUT = 2**40  # Far from the scored seeds.
_LAYOUTS_APART = 2**32


class CannotDo(Exception):
    """Raise this in a learner that cannot do `trial.task`. The card then gives your message in place of a figure."""


class Trial:
    """What a learner is given.

    Its environments take `observation` and the rewards but `risk_reward`, and a batch takes `autoreset_mode` too.

    Attributes:
        task: The `Task`.
        seed: From 0. Give it to your framework.
        steps: The budget. A step is one action on a running game, in any of this trial's environments.
    """

    def __init__(self, task: Task, seed: int, progress: Callable[[float], None] | None = None) -> None:
        self.task = task
        self.seed = seed
        self.steps = task.steps
        self._progress = progress
        self._budget = Budget(task.steps, seed, self._score_if_due)
        if task.is_memory:
            self._kind = "memory"
        elif len(task.boards) > 1:
            self._kind = "mixed"
        else:
            self._kind = "plain"
        self._player: Any = None
        self._observations: set[str] = set()
        self._curve: list[tuple[int, float]] = []
        self._next_point = 0

    @property
    def steps_done(self) -> int:
        """The steps that are spent."""
        return self._budget.spent

    def make(self, **keywords: Any) -> gymnasium.Env:
        """One Gymnasium environment."""
        return KINDS[self._kind][1](self._budget, **self._keywords(keywords))

    def make_vec(self, num_envs: int = 1, **keywords: Any) -> gymnasium.vector.VectorEnv:
        """A native Gymnasium batch."""
        return KINDS[self._kind][2](self._budget, num_envs, **self._keywords(keywords, "autoreset_mode"))

    def make_vec_env(self, n_envs: int = 1, seed: int | None = None, **keywords: Any) -> Any:
        """A `VecEnv` of Stable-Baselines3."""
        with needs_extra("train", "make_vec_env"):
            from mines_agents.sb3.vec_env import MinesweeperVecEnv
        batch = KINDS[self._kind][2](self._budget, n_envs, **self._keywords(keywords))
        envs = MinesweeperVecEnv(batch, self._budget.own_seed)
        envs.seed(seed)
        return envs

    def follow(
        self,
        player: Any,
        wrap: Callable[[gymnasium.Env], Any] | None = None,
        *,
        observation: str | None = None,
        mask: bool = False,
    ) -> None:
        """Score this player at fixed steps, and at the end.

        Args:
            player: Whatever `evaluate` takes. On a memory task, it must have `predict`.
            wrap: For a player with `predict`: puts your wrappers around an environment. A Stable-Baselines3 model
                that trains behind wrappers is refused without it.
            observation: For the same: by default the one that this trial's environments were made with.
            mask: As in `evaluate`.
        """
        player = agent_of(player)
        if not has_method(player, "predict") and (self.task.is_memory or wrap):
            why = "wrap needs" if wrap else "the memory task takes only"
            raise InputError(f"{why} a player with predict, since one with act is shown the whole board")
        if is_sb3(player) and wrap is None:
            from mines_agents.models.harmless import require_plain_env

            require_plain_env(player, allows_memory_task=self.task.is_memory)
        self._player = player
        self._wrap = wrap
        self._observation = observation
        self._mask = mask

    def _keywords(self, given: dict[str, Any], *further: str) -> dict[str, Any]:
        refused = [name for name in given if name not in _FREE_KEYWORDS + further]
        if refused:
            raise InputError(
                f"{refused[0]} is refused in a trial, which takes nothing that changes the task or gives the solver's "
                f"help. It takes {', '.join(_FREE_KEYWORDS + further)}"
            )
        self._observations.add(given.get("observation", "state"))
        if self.task.num_layouts:
            first = _FIRST_TRAINING_LAYOUT + self.seed * _LAYOUTS_APART
            given = given | {"num_layouts": self.task.num_layouts, "first_layout": first}
        return given | self._naming(*self.task.boards)

    def _naming(self, *boards: Configuration) -> dict[str, Any]:
        return {"boards": boards} if self._kind == "mixed" else asdict(boards[0])

    def _score_if_due(self) -> None:
        if self._player is not None and self.steps_done * CURVE_POINTS >= self._next_point * self.steps:
            self._next_point = self.steps_done * CURVE_POINTS // self.steps + 1
            results = self._scored(-(-self.task.games // 5))
            self._curve.append((self.steps_done, float(np.mean([result.win_rate for result in results]))))
            if self._progress:
                self._progress(self.steps_done / self.steps)

    def _scored(self, games: int) -> list[Evaluation]:
        with _random_numbers_kept(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* games were truncated")  # The card counts those.
            return [self._scored_on(board, games) for board in self.task.scored_on]

    def _scored_on(self, board: Configuration, games: int) -> Evaluation:
        player = self._player
        wrap = self._wrap or (lambda env: env)
        if not has_method(player, "predict"):
            return evaluate(player, board, games, FIRST_SCORED_SEED, mask=self._mask)
        if is_sb3(player) and not (self._wrap or self.task.is_memory):
            from mines_agents.sb3.transfer import network_that_plays

            # Our network takes any size. Another model of mixed boards is shown each at its own size, below.
            if self._kind == "plain" or network_that_plays(player) is not None:
                return evaluate(player, board, games, FIRST_SCORED_SEED, mask=self._mask)
        observation, *others = [self._observation] if self._observation else self._observations or ["state"]
        if others:
            raise InputError(
                "this trial's environments have several observations: tell follow which, with observation="
            )

        def make_env() -> Any:
            return wrap(KINDS[self._kind][0](observation=observation, **self._naming(board)))

        return evaluate(player, make_env=make_env, games=games, seed=FIRST_SCORED_SEED, mask=self._mask)


def outcome_of(learn: Callable[[Trial], Any], trial: Trial) -> Outcome:
    try:
        with suppress(BudgetSpent):
            learn(trial)
    except CannotDo as reason:
        return Outcome(cannot_do=str(reason) or "it gave no reason")
    finally:
        trial._budget.is_closed = True
    if trial._player is None:
        raise InputError("the learner never called trial.follow(player), so there is nothing to score")
    results = trial._scored(trial.task.games)
    last = trial.steps_done, float(np.mean([result.win_rate for result in results]))
    curve = [point for point in trial._curve if point[0] < trial.steps_done]
    truncated = sum(int(result.truncated.sum()) for result in results)
    return Outcome(won=[packed(result.won) for result in results], curve=[*curve, last], truncated=truncated)


@contextmanager
def _random_numbers_kept() -> Iterator[None]:
    python = random.getstate()
    numpy = np.random.get_state()  # noqa: NPY002
    torch = sys.modules.get("torch")
    try:
        with torch.random.fork_rng(devices=_started_gpus(torch)) if torch else nullcontext():
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


def _started_gpus(torch: Any) -> list[int]:
    """By default `fork_rng` starts every GPU, which fails on an old driver even if the model is on the CPU."""
    return list(range(torch.cuda.device_count())) if torch.cuda.is_initialized() else []
