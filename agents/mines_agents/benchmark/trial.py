"""One run of a learner: one task, and one seed."""

import copy
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium

from mines_agents.agent import is_sb3
from mines_agents.baselines.loading import agent_of
from mines_agents.benchmark.envs import KINDS, Budget, BudgetSpent, board_keywords, kind_of
from mines_agents.benchmark.outcomes import Outcome
from mines_agents.benchmark.scorer import Followed, Scorer
from mines_agents.benchmark.tasks import Task, first_seed
from mines_env.plumbing.checks import InputError, needs_extra
from mines_env.task.keywords import REWARDS

_FREE_KEYWORDS = ("observation", *REWARDS)
_FIRST_TRAINING_LAYOUT = 2**40  # Far from the scored seeds.
_FIRST_TUNING_LAYOUT = 2**50
_LAYOUTS_APART = 2**32


class CannotDo(Exception):
    """Raise this in a learner that cannot do `trial.task`. The card then gives your message in place of a score."""


class Trial:
    """What a learner is given.

    Its environments take `observation` and the rewards but `risk_reward`, and a batch takes `autoreset_mode` too.

    Attributes:
        task: The `Task`.
        seed: From 0. Give it to your framework.
        steps: The budget. A step is one action on a running game, in any of this trial's environments.
        config: A copy of the `config` that `run` was given. Without one, it is empty.
    """

    def __init__(
        self,
        task: Task,
        seed: int,
        *,
        tuning: bool = False,
        config: dict[str, Any] | None = None,
        card_folder: Path | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.task = task
        self.seed = seed
        self.steps = task.steps
        self.config = copy.deepcopy(config or {})
        self._tuning = tuning
        self._card_folder = card_folder
        self._progress = progress
        self._budget = Budget(task.steps, seed, tuning, self._score_if_due)
        self._scorer = Scorer(task, first_seed(tuning))
        self._kind = kind_of(task)
        self._at_the_end = ExitStack()
        self._models: list[Any] = []
        self._was_pretrained = False

    @property
    def folder(self) -> Path:
        """A folder of this trial's own, inside the card's, for what the learner saves."""
        if self._card_folder is None:
            raise InputError("this trial has no folder, since benchmark.run did not make it")
        folder = trial_folder(self._card_folder, self.task, self.seed)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def steps_done(self) -> int:
        """The steps that are spent."""
        return self._budget.spent

    def make(self, **keywords: Any) -> gymnasium.Env:
        """One Gymnasium environment."""
        return KINDS[self._kind].single(self._budget, **self._keywords(keywords))

    def make_vec(self, num_envs: int = 1, **keywords: Any) -> gymnasium.vector.VectorEnv:
        """A native Gymnasium batch."""
        return KINDS[self._kind].batch(self._budget, num_envs, **self._keywords(keywords, "autoreset_mode"))

    def make_vec_env(self, n_envs: int = 1, seed: int | None = None, **keywords: Any) -> Any:
        """A `VecEnv` of Stable-Baselines3."""
        with needs_extra("train", "make_vec_env"):
            from mines_agents.envs.vec_env import MinesweeperVecEnv
        batch = KINDS[self._kind].batch(self._budget, n_envs, **self._keywords(keywords))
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

        If it is a model of Stable-Baselines3, its `learn` then returns when the budget is spent.

        Args:
            player: Whatever `evaluate` takes. On a memory task, it must have `predict`.
            wrap: For a player with `predict`: puts your wrappers around an environment. A Stable-Baselines3 model
                that trains behind wrappers is refused without it.
            observation: For the same: by default the one that this trial's environments were made with.
            mask: As in `evaluate`.
        """
        self._budget.require_open()
        player = agent_of(player)
        self._scorer.follow(Followed(player, wrap, observation, mask))
        if _is_sb3_model(player) and player not in self._models:
            self._watch(player)

    def _watch(self, model: Any) -> None:
        from mines_agents.benchmark.sb3_models import ending_with_the_budget

        self._models.append(model)
        self._at_the_end.enter_context(ending_with_the_budget(model))
        if model.num_timesteps and not self.steps_done:
            self._was_pretrained = True

    def _keywords(self, given: dict[str, Any], *further: str) -> dict[str, Any]:
        refused = [name for name in given if name not in _FREE_KEYWORDS + further]
        if refused:
            raise InputError(
                f"{refused[0]} is refused in a trial, which takes nothing that changes the task or gives the solver's "
                f"help. It takes {', '.join(_FREE_KEYWORDS + further)}"
            )
        self._scorer.observations.add(given.get("observation", "state"))
        if self.task.num_layouts:
            first = _FIRST_TUNING_LAYOUT if self._tuning else _FIRST_TRAINING_LAYOUT
            given = given | {"num_layouts": self.task.num_layouts, "first_layout": first + self.seed * _LAYOUTS_APART}
        return given | board_keywords(self._kind, self.task.boards)

    def _score_if_due(self) -> None:
        if self._scorer.score_if_due(self.steps_done) and self._progress:
            self._progress(self.steps_done / self.steps)

    def _outcome_of(self, learn: Callable[["Trial"], Any]) -> Outcome:
        started = time.process_time()
        try:
            with self._at_the_end, suppress(BudgetSpent):
                learn(self)
        except CannotDo as reason:
            return Outcome(cannot_do=str(reason) or "it gave no reason")
        finally:
            self._budget.is_closed = True
        seconds = time.process_time() - started - self._scorer.seconds
        return replace(
            self._scorer.outcome(self.steps_done),
            seconds=round(max(seconds, 0), 3),
            never_updated=bool(self._models) and not any(model._n_updates for model in self._models),
            was_pretrained=self._was_pretrained,
        )


def trial_folder(card_folder: Path, task: Task, seed: int) -> Path:
    return card_folder / "trials" / task.name / str(seed)


def _is_sb3_model(player: Any) -> bool:
    return is_sb3(player) and hasattr(player, "collect_rollouts")
