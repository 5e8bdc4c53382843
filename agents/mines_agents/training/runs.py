"""Starting and resuming a training run, by any method."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from mines_agents.network.architecture import Architecture
from mines_agents.network.devices import check_device
from mines_agents.network.making import warn_if_play_is_lost
from mines_agents.network.names import GRAPH, NetworkChoice, choice_for, name_of
from mines_agents.players.trained import TrainedAgent
from mines_agents.run_folders import checkpoints
from mines_agents.run_folders.methods import METHODS
from mines_agents.run_folders.recipe import Recipe, Stage
from mines_agents.sb3.curriculum import default_curriculum
from mines_agents.training.loop import Loop, Observer
from mines_agents.training.settings import MOST_BOARDS, checked_settings
from mines_agents.training.trained import inherited_architecture, load_parent
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import InputError, check_integer

DEFAULT_MINUTES = 5.0


def train(
    out: str | os.PathLike[str],
    config: Configuration | str,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    method: str | None = None,
    network: NetworkChoice | None = None,
    seed: int = 0,
    start_from: str | os.PathLike[str] | None = None,
    boards: Sequence[Configuration | str] | None = None,
    settings: dict[str, float] | None = None,
    rounds: int | None = None,
    channels: int | None = None,
    blocks: int | None = None,
    last_rounds: int | None = None,
    device: str = "cpu",
    threads: int = 1,
    overwrite: bool = False,
    tensorboard: bool = False,
    command: str | None = None,
    observer: Observer | None = None,
) -> Recipe:
    """Train a network for the board `config`, and write a run folder. Ctrl-C saves before it stops.

    Args:
        out: The run folder.
        config: The board to train for and to score on, or a level's name.
        minutes: The budget in time; five by default.
        steps: The budget in moves, in place of `minutes`. It makes a run repeatable.
        method: `"ppo"` or `"dqn"`, from reward alone, or `"imitation"`, from the solver's labels.
            By default it is `"dqn"` if `start_from` learned by DQN, and else `"ppo"`.
        network: `"graph"` by default, `"conv"`, or a class or function that makes a module of your own.
        seed: Fixes the initial weights and the games.
        start_from: A shipped agent's name or a run folder, to fine-tune at a tenth of the learning rate.
        boards: Boards to train on, in place of the default curriculum.
        settings: Changes to the method's numbers, by their names in a recipe, such as `learning_rate`
            or `reveal_reward`.
        rounds: The graph network's depth. It can change when fine-tuning too, which suits rounds that share weights.
        channels: Its width. This and the next two are as in `Architecture`.
        blocks: The sets of weights that the rounds take in turn.
        last_rounds: Exchanges among unopened cells at the end.
        device: A PyTorch device.
        threads: PyTorch's threads.
        overwrite: Replace a run that `out` already holds.
        tensorboard: Log losses and the curve to the folder `tensorboard` in `out`. It needs the extra of that name.
        command: Recorded in the recipe.
        observer: Called with the recipe before every update.

    Returns:
        The finished run's recipe.
    """
    config = config_of(config)
    sizes = {"rounds": rounds, "channels": channels, "blocks": blocks, "last_rounds": last_rounds}
    given_sizes: dict[str, Any] = {name: size for name, size in sizes.items() if size is not None}
    parent = None if start_from is None else load_parent(start_from, Path(out), network)
    if network is None:
        network = GRAPH if parent is None else parent.recipe.network
    if method is None:
        method = "dqn" if parent is not None and parent.recipe.method == "dqn" else "ppo"
    all_settings = checked_settings(method, network, settings or {}, fine_tuning=parent is not None)
    curriculum = default_curriculum(method, config)
    if boards is not None:
        check_integer("the number of boards", len(boards), 1, MOST_BOARDS)
        curriculum = [config_of(board, "each of boards") for board in boards]
    recipe = Recipe(
        method=method,
        board=config,
        seed=seed,
        minutes=DEFAULT_MINUTES if minutes is None and steps is None else minutes,
        steps=steps,
        curriculum=[Stage(1.0, curriculum)],
        settings=all_settings,
        network=name_of(network),
        architecture=_architecture(method, network, given_sizes, parent),
        device=str(check_device(device)),
        threads=threads,
        started_from=None if parent is None else parent.recipe,
    )
    weights = None
    if parent is not None:
        warn_if_play_is_lost(parent.network, METHODS[method].plays_values)
        weights = parent.network.tensors()
    loop = Loop(recipe, network, weights, {}, tensorboard)  # Fails before a folder is made.
    with checkpoints.claim(Path(out)):
        checkpoints.check_new_run(Path(out), overwrite)
        loop.run(Path(out), command, observer)
    return recipe


def resume(
    out: str | os.PathLike[str],
    *,
    network: NetworkChoice | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    device: str | None = None,
    threads: int | None = None,
    tensorboard: bool = False,
    command: str | None = None,
    observer: Observer | None = None,
) -> Recipe:
    """Go on with a run's weights, optimizer, step count and schedule.

    `minutes` or `steps` is a new total. A run of your own network needs `network` again. The other arguments, and
    the result, are as in `train`. DQN's replay buffer is not stored, so it is filled anew.
    """
    checkpoints.load_checkpoint(Path(out))  # Fails before the folder is made or locked.
    with checkpoints.claim(Path(out)):
        recipe, weights, optimizer_state = checkpoints.load_checkpoint(Path(out))
        if minutes is not None or steps is not None:
            recipe = replace(recipe, minutes=minutes, steps=steps)
        device = str(check_device(recipe.device if device is None else device))
        recipe = replace(recipe, device=device, threads=recipe.threads if threads is None else threads)
        choice = choice_for(recipe.network, network, out)
        Loop(recipe, choice, weights, optimizer_state, tensorboard).run(Path(out), command, observer)
    return recipe


def _architecture(
    method: str, network: NetworkChoice, sizes: dict[str, Any], parent: TrainedAgent | None
) -> dict[str, Any]:
    if network != GRAPH:
        if sizes:
            raise InputError(f"{min(sizes)} is a size of the graph network: with {name_of(network)}, leave it out")
        return {}
    if parent is not None:
        return asdict(inherited_architecture(parent, sizes))
    return asdict(Architecture(mine_count=True, start="learned", **METHODS[method].sizes | sizes))
