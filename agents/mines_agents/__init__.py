"""Agents for mines-env, their training and their evaluation. `__init__.pyi` lists the exports, which load on use."""

import sys
from importlib.util import find_spec
from typing import Any

import lazy_loader

from mines_agents.old_files.paths import OldModules

sys.meta_path.append(OldModules())

_load, _names, __all__ = lazy_loader.attach_stub(__name__, __file__)
_FOR_TRAINING = {
    "BoardFeatures",
    "ConvNetwork",
    "DQN_SETTINGS",
    "MaskedDQN",
    "MinesweeperPPO",
    "MinesweeperPolicy",
    "MinesweeperQPolicy",
    "MixedBoards",
    "PPO_SETTINGS",
    "PRACTICE_SETTINGS",
    "make_practice_env",
    "make_vec_env",
    "resume",
    "to_sb3",
    "train",
}


def __getattr__(name: str) -> Any:
    if name not in _FOR_TRAINING:
        return _load(name)
    from mines_env.plumbing.checks import needs_extra  # Late, so that `mines --help` does not wait for Gymnasium.

    with needs_extra("train", f"mines_agents.{name}"):
        return _load(name)


def __dir__() -> list[str]:
    # `help` fetches every name that is listed.
    return [name for name in _names() if name not in _FOR_TRAINING or find_spec("stable_baselines3")]
