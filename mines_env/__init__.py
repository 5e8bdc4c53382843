"""Minesweeper as a Gymnasium environment. Importing this package registers its ids."""

import gymnasium
import lazy_loader

from mines_env.config import LEVEL_IDS as _LEVEL_IDS

# The exports are listed in `__init__.pyi`. They load on use, so that an import does not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

for _id, _level in _LEVEL_IDS.items():
    gymnasium.register(
        _id,
        entry_point="mines_env.env:MinesweeperEnv",
        vector_entry_point="mines_env.vector:MinesweeperVectorEnv",
        kwargs={"level": _level},
    )
gymnasium.register(
    "Minesweeper-Text-v1", entry_point="mines_env.text:MinesweeperTextEnvV1", kwargs={"level": "beginner"}
)
gymnasium.register(
    "Minesweeper-Mixed-v0",
    entry_point="mines_env.mixed:MinesweeperMixedEnv",
    vector_entry_point="mines_env:MixedVectorEnv",
)
gymnasium.register(
    "Minesweeper-Memory-v0",
    entry_point="mines_env.memory:MemoryEnv",
    vector_entry_point="mines_env.memory:MemoryVectorEnv",
    kwargs={"level": "beginner"},
)
