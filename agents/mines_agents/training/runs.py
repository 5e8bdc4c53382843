"""Starting and resuming a training run, by any method."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from mines_agents.baselines.names import is_name
from mines_agents.envs.curriculum import default_curriculum
from mines_agents.networks.base import check_device
from mines_agents.networks.graph.architecture import Architecture
from mines_agents.networks.names import BUILT_IN_NETWORKS, GRAPH, NetworkChoice, choice_for, name_of, require_same_name
from mines_agents.run_folders.checkpoints import load_checkpoint
from mines_agents.run_folders.folders import check_new_run, claim
from mines_agents.run_folders.methods import METHODS
from mines_agents.run_folders.recipe import CHECKPOINT_FILE, Recipe
from mines_agents.training.further import Parent
from mines_agents.training.loop import Loop, Observer
from mines_agents.training.settings import MOST_BOARDS, changed_settings, default_settings
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import InputError, check_choice, check_integer, check_seed
from mines_env.plumbing.files import is_same_file

DEFAULT_MINUTES = 5.0


def train(
    out: str | os.PathLike[str],
    config: Configuration | str | None = None,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    method: str | None = None,
    network: NetworkChoice | None = None,
    seed: int = 0,
    start_from: Any = None,
    may_weaken: bool = False,
    boards: Sequence[Configuration | str] | None = None,
    settings: dict[str, Any] | None = None,
    rounds: int | None = None,
    channels: int | None = None,
    blocks: int | None = None,
    last_rounds: int | None = None,
    device: str = "cpu",
    threads: int = 1,
    overwrite: bool = False,
    resume: bool = False,
    tensorboard: bool = False,
    command: str | None = None,
    observer: Observer | None = None,
) -> Recipe:
    """Train a network for the board `config`, and write a run folder. Ctrl-C saves before it stops.

    Args:
        out: The run folder.
        config: The board to train for and to score on, or a level's name. By default it is that of `start_from`.
        minutes: The budget in time; five by default.
        steps: The budget in moves, in place of `minutes`. It makes a run repeatable.
        method: `"ppo"` or `"dqn"`, from reward alone, or `"imitation"`, from the solver's labels.
            By default it is `"dqn"` if `start_from` learned by DQN, and else `"ppo"`.
        network: `"graph"` by default, `"conv"`, or a class or function that makes a module of your own.
        seed: Fixes the initial weights and the games.
        start_from: Whatever `load_agent` takes, if it has a network, to train that further. By default the run then has
            that network's own settings and boards, and a small learning rate.
        may_weaken: Allow a start that is otherwise refused, because the network would grow weaker.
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
        resume: If `out` holds a run of these same arguments, go on with it, or return its recipe if it is finished.
        tensorboard: Log losses and the curve to the folder `tensorboard` in `out`. It needs the extra of that name.
        command: Recorded in the recipe.
        observer: Called with the recipe before every update.

    Returns:
        The finished run's recipe.
    """
    folder = Path(out)
    if resume and overwrite:
        raise InputError("give resume or overwrite, not both")
    sizes = {"rounds": rounds, "channels": channels, "blocks": blocks, "last_rounds": last_rounds}
    given_sizes: dict[str, Any] = {name: size for name, size in sizes.items() if size is not None}
    choice: Any
    if start_from is None:
        parent = None
        choice = GRAPH if network is None else network
        method = check_choice("method", "ppo" if method is None else method, METHODS)
        board = config_of(config)
        curriculum = default_curriculum(method, board, name_of(choice))
        usual_settings = default_settings(method, name_of(choice))
    else:
        parent = _parent_of(start_from, folder, network)
        choice = getattr(parent.network, "make", GRAPH)
        method = check_choice("method", parent.usual_method if method is None else method, METHODS)
        board = parent.board(config, "config")
        curriculum = parent.boards(method, board)
        usual_settings = parent.settings(method)
        if not may_weaken:
            parent.require_lasting_strength(method)
    if boards is not None:
        check_integer("the number of boards", len(boards), 1, MOST_BOARDS)
        curriculum = [config_of(one, "each of boards") for one in boards]
    recipe = Recipe(
        method=method,
        board=board,
        seed=check_seed(seed),
        minutes=DEFAULT_MINUTES if minutes is None and steps is None else minutes,
        steps=steps,
        curriculum=curriculum,
        settings=changed_settings(method, usual_settings, settings or {}),
        network=name_of(choice),
        architecture=_architecture(method, choice, given_sizes, parent, may_weaken),
        device=str(check_device(device)),
        threads=threads,
        episodes_done=0,
    )
    weights = None
    fit_from_values = None
    if parent is not None:
        recipe.started_from = parent.recipe
        recipe.parent_name = parent.name
        recipe.parent_hash = parent.network.weights_hash()
        weights = parent.network.tensors()
        fit_from_values = parent.network.plays_values if parent.needs_fit(method) else None
    if resume and (folder / CHECKPOINT_FILE).exists():
        _require_same_plan(load_checkpoint(folder)[0], recipe, folder)
        return _resume(folder, choice, {"device": recipe.device, "threads": threads}, tensorboard, command, observer)
    loop = Loop(recipe, choice, weights, {}, tensorboard, fit_from_values)  # Fails before a folder is made.
    with claim(folder):
        check_new_run(folder, overwrite)
        loop.run(folder, command, observer)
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
    changes: dict[str, Any] = {}
    if minutes is not None or steps is not None:
        changes = {"minutes": minutes, "steps": steps}
    if device is not None:
        changes["device"] = device
    if threads is not None:
        changes["threads"] = threads
    return _resume(Path(out), network, changes, tensorboard, command, observer)


def _resume(
    folder: Path,
    network: NetworkChoice | None,
    changes: dict[str, Any],
    tensorboard: bool,
    command: str | None,
    observer: Observer | None,
) -> Recipe:
    load_checkpoint(folder)  # Fails before the folder is made or locked.
    with claim(folder):
        recipe, weights, optimizer_state = load_checkpoint(folder)
        recipe = replace(recipe, **changes)
        recipe.device = str(check_device(recipe.device))
        loop = Loop(recipe, choice_for(recipe.network, network, folder), weights, optimizer_state, tensorboard)
        require_same_name(recipe.network, network, weights, folder)
        loop.run(folder, command, observer)
    return recipe


def _parent_of(start_from: Any, out: Path, network: NetworkChoice | None) -> Parent:
    folder = Path(start_from) if is_name(start_from) else getattr(start_from, "folder", None)
    if folder is not None and is_same_file(out, folder):
        raise InputError(
            f"out is the run that this one starts from, {folder}: give another out, or train on with --resume"
        )
    return Parent.of(start_from, "start_from", network)


def _require_same_plan(held: Recipe, asked: Recipe, folder: Path) -> None:
    """A user's network is compared when it is loaded, since it may have moved."""

    def plan(recipe: Recipe) -> dict[str, Any]:
        return {
            "method": recipe.method,
            "network": recipe.network if recipe.network in BUILT_IN_NETWORKS else "your own",
            "config": recipe.board,
            "seed": recipe.seed,
            "steps": recipe.steps,
            "minutes": recipe.minutes,
            "start_from": recipe.parent_hash if held.parent_hash else recipe.started_from,
            "boards": recipe.curriculum,
            **recipe.settings,
            **recipe.settings.get("schedules", {}),  # In place of the values that they have reached.
            **recipe.architecture,
        }

    stored = plan(held)
    for name, value in plan(asked).items():
        if stored.get(name, value) != value:
            values = "" if name == "start_from" else f": it has {stored[name]!r}, and not {value!r}"
            raise InputError(f"{folder} holds a run whose {name} differs{values}. Give another out, or overwrite=True")


def _architecture(
    method: str, network: NetworkChoice, sizes: dict[str, Any], parent: Parent | None, may_weaken: bool
) -> dict[str, Any]:
    if network != GRAPH and sizes:
        raise InputError(f"{min(sizes)} is a size of the graph network: with {name_of(network)}, leave it out")
    if parent is not None:
        return asdict(parent.architecture(sizes, may_weaken)) if sizes else parent.network.fields
    values: dict[str, Any] = {"curved_values": METHODS[method].plays_values}
    if network != GRAPH:
        return values
    return asdict(Architecture(mine_count=True, start="learned", **values | METHODS[method].sizes | sizes))
