"""`Minesweeper-Mixed-v0`: boards of several sizes behind one pair of spaces."""

from mines_env.mixed.env import MinesweeperMixedEnv

__all__ = ["MinesweeperMixedEnv"]
