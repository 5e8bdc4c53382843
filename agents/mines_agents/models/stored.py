"""What a Stable-Baselines3 model has stored: its `.zip` file, and how it was trained."""

import pkgutil
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from stable_baselines3.common.save_util import load_from_zip_file

from mines_agents.envs.board_info import board_of, boards_of, rewards_of
from mines_agents.networks.optimizer import Soap
from mines_agents.policies.base import OPTIMIZER_SETTINGS
from mines_agents.run_folders.methods import LARGEST_COUNT, METHODS
from mines_agents.run_folders.recipe import PACKAGES, CurvePoint, Recipe
from mines_env.plumbing.checks import InputError

# A file does not name its algorithm, but it holds that algorithm's attributes and names the modules of its parts.
# The first sign that is there counts.
_SIGNS = {
    "replay_ratio": "mines_agents:MaskedDQN",
    "kept_share": "mines_agents:MinesweeperPPO",
    "sb3_contrib.qrdqn.policies": "sb3_contrib:QRDQN",
    "sb3_contrib.common.recurrent.policies": "sb3_contrib:RecurrentPPO",
    "sb3_contrib.common.maskable.buffers": "sb3_contrib:MaskablePPO",
    "cg_max_steps": "sb3_contrib:TRPO",
    "exploration_final_eps": "stable_baselines3:DQN",
    "n_epochs": "stable_baselines3:PPO",
    "gae_lambda": "stable_baselines3:A2C",
}


def load_model(path: Path, device: str) -> Any:
    stored = load_from_zip_file(path, device="cpu")[0] if zipfile.is_zipfile(path) else None
    signs = set(stored or {})
    for value in (stored or {}).values():
        signs |= {kind.__module__ for kind in getattr(value, "__mro__", ())}
    algorithms = [algorithm for sign, algorithm in _SIGNS.items() if sign in signs]
    if not algorithms:
        raise InputError(
            f"{path} is not a saved model of an algorithm that we know: load it with its own class, and give the model"
        )
    model = pkgutil.resolve_name(algorithms[0]).load(path, device=device)
    model.name = str(path)
    return model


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
        curriculum=list(boards or []),
        settings=_settings_of(model, method),
        architecture=network.fields,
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
