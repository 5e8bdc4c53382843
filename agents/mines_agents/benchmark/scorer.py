"""Scoring the player that a trial follows, without disturbing its learner."""

import random
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from mines_agents.agent import has_method, is_sb3
from mines_agents.benchmark.envs import KINDS, board_keywords, kind_of
from mines_agents.benchmark.outcomes import Outcome, packed
from mines_agents.benchmark.tasks import CURVE_POINTS, Task
from mines_agents.evaluation.evaluate import evaluate
from mines_agents.evaluation.results import Evaluation
from mines_agents.evaluation.scores import Curve
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError


class Followed(NamedTuple):
    """The arguments of `Trial.follow`."""

    player: Any
    wrap: Callable[[gymnasium.Env], Any] | None
    observation: str | None
    mask: bool


class Scorer:
    def __init__(self, task: Task, first_seed: int) -> None:
        self.followed: Followed | None = None
        self.observations: set[str] = set()  # Those that the trial's environments were made with.
        self.seconds = 0.0
        self._task = task
        self._first_seed = first_seed
        self._curve: Curve = []
        self._next_point = 0

    def follow(self, followed: Followed) -> None:
        self._require_playable(followed)
        self.followed = followed

    def score_if_due(self, steps: int) -> bool:
        """Add a point to the curve after each tenth of the budget, and say whether it did."""
        if self.followed is None or steps * CURVE_POINTS < self._next_point * self._task.steps:
            return False
        self._next_point = steps * CURVE_POINTS // self._task.steps + 1
        self._curve.append(self._point(steps, self._results(self._task.curve_games)))
        return True

    def outcome(self, steps: int) -> Outcome:
        results = self._results(self._task.games)
        earlier = [point for point in self._curve if point[0] < steps]
        return Outcome(
            won=[packed(result.won) for result in results],
            curve=[*earlier, self._point(steps, results)],
            truncated=sum(int(result.truncated.sum()) for result in results),
            cleared=round(float(np.mean([result.cleared for result in results])), 6),
        )

    def _point(self, steps: int, results: list[Evaluation]) -> tuple[int, float]:
        return steps, float(np.mean([result.won[: self._task.curve_games] for result in results]))

    def _require_playable(self, followed: Followed) -> None:
        if not has_method(followed.player, "predict") and (self._task.is_memory or followed.wrap):
            why = "wrap needs" if followed.wrap else "the memory task takes only"
            raise InputError(f"{why} a player with predict, since one with act is shown the whole board")
        if is_sb3(followed.player) and followed.wrap is None:
            from mines_agents.models.wrapper_checks import require_plain_env

            require_plain_env(followed.player, allows_memory_task=self._task.is_memory)

    def _results(self, games: int) -> list[Evaluation]:
        if self.followed is None:
            raise InputError("there is nothing to score: the learner must call trial.follow(player) before it trains")
        self._require_playable(self.followed)  # A model can be given another env at any time.
        started = time.process_time()
        with _random_numbers_kept(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* games were truncated")  # The card counts those.
            results = [self._result(self.followed, board, games) for board in self._task.scored_on]
        self.seconds += time.process_time() - started
        return results

    def _result(self, followed: Followed, board: Configuration, games: int) -> Evaluation:
        if self._plays_any_board(followed):
            return evaluate(followed.player, board, games, self._first_seed, mask=followed.mask)
        kind = kind_of(self._task)
        keywords = {"observation": followed.observation or self._only_observation()} | board_keywords(kind, [board])

        def make_env() -> Any:
            env = KINDS[kind].ordinary(**keywords)
            return followed.wrap(env) if followed.wrap else env

        return evaluate(followed.player, make_env=make_env, games=games, seed=self._first_seed, mask=followed.mask)

    def _plays_any_board(self, followed: Followed) -> bool:
        """Whether `evaluate` needs only the board, and no environment."""
        if not has_method(followed.player, "predict"):
            return True
        if not is_sb3(followed.player) or followed.wrap or self._task.is_memory:
            return False
        from mines_agents.policies.base import network_that_plays

        # Our policies take any size. Another model of mixed boards is shown each at its own size.
        return kind_of(self._task) == "plain" or network_that_plays(followed.player) is not None

    def _only_observation(self) -> str:
        if len(self.observations) > 1:
            raise InputError("this trial's environments have several observations: give follow one, as observation=")
        return next(iter(self.observations), "state")


@contextmanager
def _random_numbers_kept() -> Iterator[None]:
    python = random.getstate()
    numpy = np.random.get_state()  # noqa: NPY002
    torch = sys.modules.get("torch")
    try:
        with torch.random.fork_rng(devices=_gpus_in_use(torch)) if torch else nullcontext():
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


def _gpus_in_use(torch: Any) -> list[int]:
    """By default `fork_rng` starts every GPU, which takes memory on each, and fails on an old driver."""
    if not torch.cuda.is_initialized():
        return []
    return [device for device in range(torch.cuda.device_count()) if torch.cuda.memory_reserved(device)]
