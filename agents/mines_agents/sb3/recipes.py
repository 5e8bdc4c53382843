"""How a model with one of our networks was trained, in the terms of a run folder."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mines_agents.network.names import GRAPH
from mines_agents.network.optimizer import Soap
from mines_agents.run_folders.methods import LARGEST_COUNT, METHODS
from mines_agents.run_folders.recipe import PACKAGES, CurvePoint, Recipe, Stage
from mines_agents.sb3.env_facts import board_of, boards_of, rewards_of
from mines_agents.sb3.network_policy import OPTIMIZER_SETTINGS


def recipe_of(model: Any) -> Recipe:
    """A stock algorithm keeps less than ours do, so its env is asked for the rest, if it has one."""
    network = model.policy.network
    method = "dqn" if network.plays_values else "ppo"
    envs = model.env
    board = model.policy.board or (envs and board_of(envs))
    boards = getattr(model, "boards", None) or (envs and boards_of(envs)) or (board and [board])
    steps = getattr(model, "steps_done", model.num_timesteps)
    parent = getattr(model, "started_from", None)
    return Recipe(
        method=method,
        board=board,
        seed=model.seed,
        minutes=None,
        steps=steps or None,
        curriculum=[Stage(1.0, boards)] if boards else [],
        settings=_settings_of(model, method),
        architecture=asdict(network.architecture) if network.name == GRAPH else {},
        device=str(model.device),
        versions={package: version(package) for package in PACKAGES},
        steps_done=steps,
        episodes_done=getattr(model, "episodes_done", None),
        seconds_done=getattr(model, "seconds_done", 0.0),
        last_learning_rate=_last_rate(model),
        curve=[CurvePoint(*point) for point in getattr(model, "curve", [])],
        started_from=parent and Recipe.from_json(parent, Path("the saved model")),
        network=network.name,
    )


def _settings_of(model: Any, method: str) -> dict[str, Any]:
    settings = {name: getattr(model, name, None) for name in METHODS[method].arguments}
    if callable(model.learning_rate):
        settings["learning_rate"] = _last_rate(model)
    settings["halved_after"] = int(min(getattr(model, "halved_after", LARGEST_COUNT), LARGEST_COUNT))
    settings["n_envs"] = model.n_envs
    settings["rewards"] = getattr(model, "rewards", None) or (model.env and rewards_of(model.env))
    settings["cool_down"] = 0.0
    if method == "dqn":
        settings["exploration_rate"] = model.exploration_final_eps
    optimizer = model.policy.optimizer
    if isinstance(optimizer, Soap):
        settings |= {name: optimizer.defaults[name] for name in OPTIMIZER_SETTINGS}
    return {name: value for name, value in settings.items() if value is not None}


def _last_rate(model: Any) -> float:
    return float(model.policy.optimizer.param_groups[0]["lr"])
