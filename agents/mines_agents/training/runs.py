"""A training run from start to finish: its plan, schedule, curve and checkpoints, for either method."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from mines_agents.evaluation.evaluate import evaluate
from mines_agents.loading import load_agent, network_folder
from mines_agents.network.agent import NetworkAgent, torch_threads
from mines_agents.network.module import Architecture, MinesweeperNetwork
from mines_agents.network.storage import check_device
from mines_agents.training import imitation, ppo, run_folder
from mines_agents.training.curriculum import default_curriculum
from mines_agents.training.recipe import CurvePoint, Recipe, Stage
from mines_env._support.checks import check_choice, check_finite, check_integer
from mines_env.config import Configuration, check_config
from mines_env.engine.randomness import derive_seeds

DEFAULT_MINUTES = 5.0
VALIDATION_SEED = 5 * 10**8
_METHODS: dict[str, tuple[Any, dict[str, Any]]] = {
    "ppo": (ppo.PpoLearner, ppo.SETTINGS),
    "imitation": (imitation.ImitationLearner, imitation.SETTINGS),
}
_PACKAGES = ("mines-env", "gymnasium", "numba", "numpy", "stable-baselines3", "torch")
_MOST_BOARDS = 32
_SECONDS_BETWEEN_CHECKPOINTS = 10
_CURVE_POINTS = 12
_VALIDATION_CELLS = 32_000
_WARM_UP_STEPS = 10_000

Observer = Callable[[Recipe], None]


def train(
    out: str | os.PathLike[str],
    config: Configuration,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    method: str = "ppo",
    seed: int = 0,
    start_from: str | os.PathLike[str] | None = None,
    boards: list[Configuration] | None = None,
    settings: dict[str, float] | None = None,
    rounds: int | None = None,
    device: str = "cpu",
    threads: int = 1,
    overwrite: bool = False,
    command: str | None = None,
    observer: Observer | None = None,
) -> Recipe:
    """Train a network for the board `config`, and write a run folder. Ctrl-C saves before it stops.

    Args:
        minutes, steps: The budget, one or the other; five minutes by default.
        method: `"ppo"` or `"imitation"`.
        start_from: A shipped agent's name or a run folder, to fine-tune.
        boards: Boards to train on, in place of the default curriculum.
        settings: Changes to the method's numbers, by their names in a recipe, such as `learning_rate`.
        rounds: The network's depth. It can change when fine-tuning too, since rounds share weights.
        command: Recorded in the recipe.
        observer: Called with the recipe after every update.
    """
    all_settings = _changed(_METHODS[check_choice("method", method, _METHODS)][1], settings or {})
    if start_from is not None and network_folder(start_from) is None:
        raise ValueError(f"the agent {start_from!r} has no network to start from: give ppo, imitation or a run folder")
    parent = None if start_from is None else load_agent(start_from)
    architecture = Architecture(mine_count=True) if parent is None else parent.network.architecture
    curriculum = default_curriculum(method, check_config(config), from_scratch=parent is None)
    if boards is not None:
        check_integer("the number of boards", len(boards), 1, _MOST_BOARDS)
        curriculum = [Stage(1.0, [check_config(board) for board in boards])]
    recipe = Recipe(
        method=method,
        board=config,
        seed=seed,
        minutes=DEFAULT_MINUTES if minutes is None and steps is None else minutes,
        steps=steps,
        curriculum=curriculum,
        settings=all_settings,
        architecture=asdict(architecture if rounds is None else replace(architecture, rounds=rounds)),
        device=str(check_device(device)),
        threads=threads,
        started_from=parent and parent.recipe,
    )
    with run_folder.claim(Path(out)):
        if not overwrite:
            run_folder.refuse_existing_run(Path(out))
        _Run(Path(out), recipe, parent and parent.network.state_dict(), {}).go(command, observer)
    return recipe


def resume(
    out: str | os.PathLike[str],
    *,
    minutes: float | None = None,
    steps: int | None = None,
    device: str | None = None,
    threads: int | None = None,
    command: str | None = None,
    observer: Observer | None = None,
) -> Recipe:
    """Go on with a run's weights, optimizer, step count and schedule. `minutes` or `steps` is a new total."""
    run_folder.load_checkpoint(Path(out))  # Fails before the folder is made or locked.
    with run_folder.claim(Path(out)):
        recipe, weights, optimizer_state = run_folder.load_checkpoint(Path(out))
        if minutes is not None or steps is not None:
            recipe = replace(recipe, minutes=minutes, steps=steps)
        device = str(check_device(recipe.device if device is None else device))
        recipe = replace(recipe, device=device, threads=recipe.threads if threads is None else threads)
        _Run(Path(out), recipe, weights, optimizer_state).go(command, observer)
    return recipe


def _changed(defaults: dict[str, Any], changes: dict[str, float]) -> dict[str, Any]:
    numbers = [name for name, value in defaults.items() if isinstance(value, int | float)]
    for name, value in changes.items():
        if isinstance(defaults[check_choice("a setting", name, numbers)], int):
            if isinstance(value, float):
                raise ValueError(f"{name} must be a whole number, got {value}")
            check_integer(name, value, _MOST_BOARDS if name in ("n_envs", "batch_size") else 1)
        elif check_finite(name, value) < 0:
            raise ValueError(f"{name} must be at least 0, got {value}")
    return defaults | changes


class _Run:
    def __init__(self, folder: Path, recipe: Recipe, weights: Any, optimizer_state: dict[int, Any]) -> None:
        self._folder, self._recipe = folder, recipe
        torch.manual_seed(recipe.seed)
        network = MinesweeperNetwork(Architecture(**recipe.architecture)).to(recipe.device)
        if weights is not None:
            network.load_state_dict(weights)
        self._enter_stage(network, optimizer_state)

    def go(self, command: str | None, observer: Observer | None) -> None:
        recipe = self._recipe
        if recipe.progress < 1:
            recipe.commands += [command] if command else []
            recipe.versions = {package: version(package) for package in _PACKAGES}
        with torch_threads(recipe.threads), _deferred_stop() as stop:
            self._save()
            saved_at = last_wall = time.monotonic()
            last_cpu, curve_at = time.process_time(), recipe.progress
            while recipe.progress < 1 and not stop.is_set():
                if observer is not None:
                    observer(recipe)
                self._update()
                if recipe.progress - curve_at >= 1 / _CURVE_POINTS or recipe.progress == 1:
                    self._add_curve_point()
                    curve_at = recipe.progress
                wall, cpu = time.monotonic(), time.process_time()
                recipe.seconds_done += wall - last_wall
                recipe.core_hours += (cpu - last_cpu) / 3600
                last_wall, last_cpu = wall, cpu
                if wall - saved_at >= _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save()
                    saved_at = wall
            if recipe.progress == 1 and (not recipe.curve or recipe.curve[-1].steps < recipe.steps_done):
                self._add_curve_point()
            self._save()

    def _update(self) -> None:
        recipe = self._recipe
        if self._current_stage() is not self._stage:
            self._enter_stage(self._learner.network, self._learner.optimizer.state_dict()["state"])
        # Warm up, hold, and then fall linearly to zero.
        schedule = min(0.1 + recipe.steps_done / _WARM_UP_STEPS, 1.0, 1.3 * (1 - recipe.progress))
        recipe.steps_done += self._learner.update(schedule * recipe.settings["learning_rate"])

    def _current_stage(self) -> Stage:
        return next(stage for stage in self._recipe.curriculum if self._recipe.progress <= stage.until)

    def _enter_stage(self, network: MinesweeperNetwork, optimizer_state: dict[int, Any]) -> None:
        recipe = self._recipe
        self._stage = self._current_stage()
        # New games for every stage, resumption and fine-tuning, all fixed by the run's seed.
        inherited = recipe.started_from.steps_done if recipe.started_from else 0
        seed = int(derive_seeds(recipe.seed, inherited + recipe.steps_done)[0])
        self._learner = _METHODS[recipe.method][0](network, self._stage.boards, recipe.settings, seed)
        optimizer = self._learner.optimizer
        optimizer.load_state_dict(optimizer.state_dict() | {"state": optimizer_state})

    def _add_curve_point(self) -> None:
        recipe = self._recipe
        board = recipe.curriculum[-1].boards[-1] if recipe.board.cells > 1024 else recipe.board
        games = min(500, max(1, _VALIDATION_CELLS // board.cells))
        result = evaluate(NetworkAgent(self._learner.network, recipe=recipe), board, games=games, seed=VALIDATION_SEED)
        recipe.curve.append(
            CurvePoint(recipe.steps_done, round(recipe.seconds_done, 1), games, round(result.win_rate, 4))
        )

    def _save(self) -> None:
        if not all(parameter.isfinite().all() for parameter in self._learner.network.parameters()):
            raise ValueError("training diverged; the last checkpoint is kept. Try a lower learning rate")
        run_folder.save_run(self._folder, self._recipe, self._learner.network, self._learner.optimizer)


@contextmanager
def _deferred_stop() -> Iterator[threading.Event]:
    """Turn Ctrl-C or SIGTERM into a request to stop between updates, and raise it once the block has ended."""
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if stop.is_set():
        raise KeyboardInterrupt
