"""Minesweeper as a Gymnasium environment. Importing this package registers its ids."""

from typing import TYPE_CHECKING

import gymnasium

from mines_env._support.extras import lazy_exports
from mines_env.config import Configuration, FieldState, GameStatus, SolverLimitError
from mines_env.version import __version__

if TYPE_CHECKING:
    from mines_env.files import load_layout, load_position, save_layout
    from mines_env.game import Minesweeper
    from mines_env.solver.probabilities import mine_probabilities

__all__ = [
    "Configuration",
    "FieldState",
    "GameStatus",
    "Minesweeper",
    "SolverLimitError",
    "__version__",
    "load_layout",
    "load_position",
    "mine_probabilities",
    "save_layout",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "files": ["load_layout", "load_position", "save_layout"],
        "game": ["Minesweeper"],
        "rendering": [],
        "solver.probabilities": ["mine_probabilities"],
        "wrappers": [],
    },
)

for _id, _level in (
    ("Minesweeper-v0", "beginner"),
    ("Minesweeper-Intermediate-v0", "intermediate"),
    ("Minesweeper-Expert-v0", "expert"),
):
    gymnasium.register(
        _id,
        entry_point="mines_env.env:MinesweeperEnv",
        vector_entry_point="mines_env.vector:MinesweeperVectorEnv",
        kwargs={"level": _level},
    )
gymnasium.register("Minesweeper-Text-v0", entry_point="mines_env.text:MinesweeperTextEnv", kwargs={"level": "beginner"})
