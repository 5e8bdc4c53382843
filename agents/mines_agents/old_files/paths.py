"""Saved models and replay buffers name our classes by module. This answers for the modules that are gone.

Stored files also name `config`, `env` and `vector` of `mines_env`. A module that a file can name needs an entry here
when it moves.
"""

import pkgutil
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PACKAGE = "mines_agents."
# For each module of the past, what stands in for each of its names.
_MOVED = {
    "learning": {},
    "learning.optimizer": {"Soap": "networks.optimizer:Soap"},
    "learning.policy": {"MinesweeperPolicy": "old_files.models:OldPolicy"},
    "network": {},
    "network.conv": {"ConvNetwork": "networks.conv:ConvNetwork"},
    "network.optimizer": {"Soap": "networks.optimizer:Soap"},
    "players": {},
    "players.trained": {"TrainedAgent": "baselines.trained:TrainedAgent"},
    "predicting": {"AgentModel": "baselines.as_model:AgentModel"},
    "sb3": {},
    "sb3.features": {"BoardFeatures": "policies.features:BoardFeatures"},
    "sb3.policy": {"MinesweeperPolicy": "old_files.models:OldPolicy"},
    "sb3.practice_env": {"PracticeSpace": "envs.curriculum:PracticeSpace"},
    "sb3.q_policy": {"MinesweeperQPolicy": "policies.dqn:MinesweeperQPolicy"},
    "sb3.rates": {"SettlingRate": "old_files.models:OldRate"},
    "sb3.rollouts": {"SurprisingSteps": "old_files.models:stock_rollout_buffer"},
    "sb3.replay": {
        "SurprisingReplay": "algorithms.buffers:PrioritizedReplayBuffer",
        "_SurprisingDictReplay": "algorithms.buffers:PrioritizedDictReplayBuffer",
    },
    "training.practice": {"held_then_falling": "old_files.models:held_then_falling"},
}


class OldModules:
    """A finder and loader for `sys.meta_path`. It stands last, so Python asks it only about a module with no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(_PACKAGE) or name.removeprefix(_PACKAGE) not in _MOVED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python then makes an empty one."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_stand_in, module.__name__.removeprefix(_PACKAGE))


def _stand_in(module: str, name: str) -> Any:
    if name not in _MOVED[module]:
        raise AttributeError(f"module {_PACKAGE + module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(_PACKAGE + _MOVED[module][name])
