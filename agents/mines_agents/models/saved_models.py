"""The `.zip` file of a Stable-Baselines3 model. It is a pickle, so loading it runs its code."""

import pkgutil
import zipfile
from pathlib import Path
from typing import Any

from stable_baselines3.common.save_util import load_from_zip_file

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
