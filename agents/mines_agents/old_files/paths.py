"""Saved models and replay buffers name our classes by module. This answers for the modules that are gone.

Stored files also name `sb3.q_policy`, `sb3.features`, `sb3.practice_env`, `network.conv` and `network.optimizer`, and
`config`, `env` and `vector` of `mines_env`. If one of ours moves, it needs an entry here.
"""

import pkgutil
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For each module of the past, what stands in for each of its names.
_MOVED = {
    "mines_agents.learning": {},
    "mines_agents.learning.optimizer": {"Soap": "network.optimizer:Soap"},
    "mines_agents.learning.policy": {"MinesweeperPolicy": "old_files.models:OldPolicy"},
    "mines_agents.sb3.policy": {"MinesweeperPolicy": "old_files.models:OldPolicy"},
    "mines_agents.sb3.rates": {"SettlingRate": "old_files.models:OldRate"},
    "mines_agents.sb3.rollouts": {"SurprisingSteps": "old_files.models:stock_rollout_buffer"},
    "mines_agents.sb3.replay": {
        "SurprisingReplay": "algorithms.replay_buffer:PrioritizedReplayBuffer",
        "_SurprisingDictReplay": "algorithms.replay_buffer:PrioritizedDictReplayBuffer",
    },
    "mines_agents.training.practice": {"held_then_falling": "old_files.models:held_then_falling"},
}


class OldModules:
    """A finder and loader for `sys.meta_path`. It stands last, so Python asks it only about a module with no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _MOVED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python then makes an empty one."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_stand_in, module.__name__)


def _stand_in(module: str, name: str) -> Any:
    if name not in _MOVED[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"mines_agents.{_MOVED[module][name]}")
