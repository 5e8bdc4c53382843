"""The training loop: its stages, curve and checkpoints."""

import time
import warnings
from collections.abc import Callable
from contextlib import closing, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from mines_agents.network.base import Network
from mines_agents.network.devices import torch_threads
from mines_agents.network.making import load_into, new_network
from mines_agents.network.names import NetworkChoice
from mines_agents.run_folders import checkpoints
from mines_agents.run_folders.recipe import CHECKPOINT_FILE, WEIGHTS_FILE, Recipe, Stage
from mines_agents.training.settings import learner_of
from mines_agents.training.validation import plan_validation
from mines_env.engine.randomness import derive_seeds
from mines_env.mixed.padding import Padding
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.stopping import uninterrupted

_PACKAGES = ("mines-env", "gymnasium", "numba", "numpy", "stable-baselines3", "torch")
_SECONDS_BETWEEN_CHECKPOINTS = 10

Observer = Callable[[Recipe], None]


class Loop:
    """Trains until the recipe's budget is spent, and keeps the recipe up to date."""

    def __init__(
        self,
        recipe: Recipe,
        choice: NetworkChoice,
        weights: dict[str, Any] | None,
        optimizer_state: dict[int, Any],
        tensorboard: bool,
    ) -> None:
        self._recipe = recipe
        self._new_log: Any = None
        if tensorboard:
            from mines_agents.training.tensorboard import TensorBoardLog

            self._new_log = TensorBoardLog
        self._validation = plan_validation(recipe)
        torch.manual_seed(recipe.seed)
        network = new_network(choice, recipe.architecture, Padding.around(self._current_stage().boards))
        if weights is not None:
            load_into(network, weights)
        self._enter_stage(network.to(recipe.device), optimizer_state)

    def run(self, folder: Path, command: str | None, observer: Observer | None) -> None:
        recipe = self._recipe
        if recipe.progress < 1:
            if command:
                recipe.commands.append(command)
            recipe.versions = {package: version(package) for package in _PACKAGES}
        log = self._new_log and self._new_log(folder, recipe)
        with torch_threads(recipe.threads), uninterrupted() as asked_to_stop, closing(log) if log else nullcontext():
            self._save(folder)
            if recipe.steps_done == 0:
                self._add_curve_point()
            saved_at = time.monotonic()
            last_wall = saved_at
            last_cpu = time.process_time()
            curve_at = recipe.progress
            while recipe.progress < 1 and not asked_to_stop.is_set():
                if observer is not None:
                    observer(recipe)
                self._update()
                if recipe.progress - curve_at >= 1 / self._validation.points:
                    self._add_curve_point()
                    curve_at = recipe.progress
                if log:
                    log.add(recipe, self._learner.figures)
                wall = time.monotonic()
                cpu = time.process_time()
                recipe.seconds_done += wall - last_wall
                recipe.core_hours += (cpu - last_cpu) / 3600
                last_wall = wall
                last_cpu = cpu
                if wall - saved_at >= _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save(folder)
                    saved_at = wall
            if recipe.progress == 1:
                self._save(folder)  # First, since scoring takes a while.
                self._add_curve_point()
            self._save(folder, is_last=True)
            if log:
                log.add(recipe, {})

    def _update(self) -> None:
        recipe = self._recipe
        if self._current_stage() is not self._stage:
            self._enter_stage(self._learner.network, self._learner.optimizer.state_dict()["state"])
        recipe.steps_done += self._learner.update(recipe.steps_done, recipe.progress)

    def _current_stage(self) -> Stage:
        return next(stage for stage in self._recipe.curriculum if self._recipe.progress <= stage.until)

    def _enter_stage(self, network: Network, optimizer_state: dict[int, Any]) -> None:
        recipe = self._recipe
        self._stage = self._current_stage()
        # New games for every stage, resumption and fine-tuning, all fixed by the run's seed.
        inherited = recipe.started_from.steps_done if recipe.started_from else 0
        steps_before = inherited + recipe.steps_done
        seed = int(derive_seeds(recipe.seed, steps_before)[0]) if steps_before else recipe.seed
        self._learner = learner_of(recipe.method)(network, recipe, self._stage.boards, seed)
        optimizer = self._learner.optimizer
        optimizer.load_state_dict(optimizer.state_dict() | {"state": optimizer_state})

    def _add_curve_point(self) -> None:
        recipe = self._recipe
        if not recipe.curve or recipe.curve[-1].steps < recipe.steps_done:
            recipe.curve.append(self._validation.score(recipe, self._learner.network))

    def _save(self, folder: Path, is_last: bool = False) -> None:
        if not all(parameter.isfinite().all() for parameter in self._learner.network.parameters()):
            raise InputError("training diverged; the last checkpoint is kept. Try a lower learning rate")
        held = checkpoints.save_run(folder, self._recipe, self._learner.network, self._learner.optimizer, is_last)
        for name in held:
            warnings.warn(f"another program holds {folder / name}, so it is stale until the next save", stacklevel=1)
        stale = [name for name in held if name in (CHECKPOINT_FILE, WEIGHTS_FILE)]
        if is_last and stale:
            names = " and ".join(f"latest-{name}" for name in stale)
            raise InputError(
                f"{folder} still holds an earlier network: close the program, and put {names} in its place"
            )
