"""What a run does between its learner's updates: its curve, its checkpoints, and stopping."""

import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from mines_agents.algorithms.callbacks import Validation, is_point_due
from mines_agents.algorithms.fitting import fit_outputs
from mines_agents.networks.base import torch_threads
from mines_agents.networks.factory import load_into, new_network
from mines_agents.networks.names import NetworkChoice
from mines_agents.networks.outputs import diverged
from mines_agents.plumbing.signals import uninterrupted
from mines_agents.run_folders import checkpoints
from mines_agents.run_folders.methods import METHODS
from mines_agents.run_folders.recipe import CHECKPOINT_FILE, PACKAGES, WEIGHTS_FILE, Recipe
from mines_agents.training.settings import learner_of
from mines_env.engine.randomness import derive_seeds
from mines_env.mixed.padding import Padding
from mines_env.plumbing.checks import InputError

_SECONDS_BETWEEN_CHECKPOINTS = 10

Observer = Callable[[Recipe], None]


class Loop:
    """Trains until the recipe's budget is spent, and keeps the recipe and its folder up to date."""

    def __init__(
        self,
        recipe: Recipe,
        choice: NetworkChoice,
        weights: dict[str, Any] | None,
        optimizer_state: dict[int, Any],
        tensorboard: bool,
        fit_from_values: bool | None = None,
    ) -> None:
        """With `fit_from_values`, the weights are another method's, and it says whether that played the values."""
        self._recipe = recipe
        self._new_log: Any = None
        self._log: Any = None
        if tensorboard:
            from mines_agents.training.tensorboard import TensorBoardLog

            self._new_log = TensorBoardLog
        boards = recipe.curriculum
        torch.manual_seed(recipe.seed or 0)
        network = new_network(choice, recipe.architecture, Padding.around(boards))
        if weights is not None:
            load_into(network, weights)
        network.to(recipe.device)
        if fit_from_values is not None:
            network.plays_values = recipe.plays_values
            with torch_threads(recipe.threads):
                fit_outputs(network, fit_from_values, boards, recipe.settings.get("gamma"))
        self._learner = learner_of(recipe.method)(network, recipe, boards, _seed_of_games(recipe))
        optimizer = self._learner.optimizer
        optimizer.load_state_dict(optimizer.state_dict() | {"state": optimizer_state})
        self._validation = Validation.plan(recipe.board or boards[-1], network, _nominal_seconds(recipe))

    def run(self, folder: Path, command: str | None, observer: Observer | None) -> None:
        recipe = self._recipe
        self._folder = folder
        self._observer = observer
        if recipe.progress < 1:
            if command:
                recipe.commands.append(command)
            recipe.versions = {package: version(package) for package in PACKAGES}
        with ExitStack() as stack:
            stack.enter_context(torch_threads(recipe.threads))
            self._asked_to_stop = stack.enter_context(uninterrupted())
            if self._new_log:
                self._log = stack.enter_context(closing(self._new_log(folder, recipe)))
            self._save()
            if recipe.steps_done == 0:
                self._add_curve_point()
            self._cpu_clock = time.process_time()
            self._clock = time.monotonic()
            self._saved_at = self._clock
            self._learner.learn(self._report)
            if recipe.progress == 1:
                self._save()  # First, since scoring takes a while.
                self._add_curve_point()
            self._save(is_last=True)
            if self._log:
                self._log.add(recipe, {})

    def _report(self, steps: int, episodes: int, metrics: dict[str, float]) -> bool:
        recipe = self._recipe
        if steps:
            self._record(steps, episodes, metrics)
        if recipe.progress == 1 or self._asked_to_stop.is_set():
            return False
        if self._observer is not None:
            self._observer(recipe)
        return True

    def _record(self, steps: int, episodes: int, metrics: dict[str, float]) -> None:
        recipe = self._recipe
        earlier_progress = recipe.progress
        clock = time.monotonic()
        cpu_clock = time.process_time()
        recipe.steps_done += steps
        if recipe.episodes_done is not None:
            recipe.episodes_done += episodes
        recipe.last_learning_rate = self._learner.optimizer.param_groups[0]["lr"]
        recipe.seconds_done += clock - self._clock
        recipe.core_hours += (cpu_clock - self._cpu_clock) / 3600
        self._clock = clock
        self._cpu_clock = cpu_clock
        if recipe.progress < 1 and is_point_due(earlier_progress, recipe.progress):
            self._add_curve_point()
        if self._log:
            self._log.add(recipe, metrics)
        if clock - self._saved_at >= _SECONDS_BETWEEN_CHECKPOINTS:
            self._save()
            self._saved_at = clock

    def _add_curve_point(self) -> None:
        recipe = self._recipe
        if not recipe.curve or recipe.curve[-1].steps < recipe.steps_done:
            network = self._learner.network
            point = self._validation.score(network, recipe.steps_done, recipe.episodes_done, recipe.seconds_done)
            recipe.curve.append(point)

    def _save(self, is_last: bool = False) -> None:
        folder = self._folder
        if not all(parameter.isfinite().all() for parameter in self._learner.network.parameters()):
            raise diverged("weights")
        held = checkpoints.save_run(folder, self._recipe, self._learner.network, self._learner.optimizer, is_last)
        for name in held:
            warnings.warn(f"another program holds {folder / name}, so it is stale until the next save", stacklevel=1)
        stale = [name for name in held if name in (CHECKPOINT_FILE, WEIGHTS_FILE)]
        if is_last and stale:
            names = " and ".join(f"latest-{name}" for name in stale)
            raise InputError(
                f"{folder} still holds an earlier network: close the program, and put {names} in its place"
            )


def _seed_of_games(recipe: Recipe) -> int:
    """New games for every resumption and fine-tuning, all fixed by the run's seed."""
    inherited = recipe.started_from.steps_done if recipe.started_from else 0
    steps_before = inherited + recipe.steps_done
    seed = recipe.seed or 0
    return int(derive_seeds(seed, steps_before)[0]) if steps_before else seed


def _nominal_seconds(recipe: Recipe) -> float:
    if recipe.steps:
        return recipe.steps * METHODS[recipe.method].seconds_a_step
    return 60 * (recipe.minutes or 0)
