"""Boards of several sizes in one shape: each in the top left, with the code of an opened mine around it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces

from mines_env.config import OPENED_MINE, Configuration
from mines_env.engine.boards import NO_MOVE
from mines_env.engine.observations import observation_with, observed, space_of_board, space_with_mines
from mines_env.plumbing.checks import InputError


class Padding(NamedTuple):
    height: int
    width: int

    @classmethod
    def around(cls, configs: Sequence[Configuration]) -> Self:
        """The least that holds every board."""
        height = max(config.height for config in configs)
        width = max(config.width for config in configs)
        return cls(height, width)

    @property
    def cells(self) -> int:
        return self.height * self.width

    def require_fit(self, config: Configuration) -> None:
        if config.height > self.height or config.width > self.width:
            raise InputError(f"a {config} board does not fit the padding, which is {self.width}x{self.height}")

    def observation_space(self, observation: str) -> spaces.Dict:
        return space_with_mines(space_of_board((self.height, self.width), observation), self.cells)

    def boards(self, boards: np.ndarray) -> np.ndarray:
        """A batch of observations in any of the forms, padded."""
        only_padding = np.full((len(boards), *self), OPENED_MINE, np.uint8)
        padded = observed(only_padding, observation_with(boards.shape[1:]))
        height, width = boards.shape[-2:]
        padded[..., :height, :width] = boards
        return padded

    def mask(self, mask: np.ndarray, config: Configuration) -> np.ndarray:
        """A flat mask, with zeros for the padding."""
        padded = np.zeros(self, mask.dtype)
        padded[: config.height, : config.width] = mask.reshape(config.shape)
        return padded.reshape(self.cells)

    def cells_of(self, actions: Any, config: Configuration) -> np.ndarray:
        """Padded actions as the board's own. One on the padding is `NO_MOVE`."""
        y, x = np.divmod(actions, self.width)
        is_on_board = (y < config.height) & (x < config.width)
        return np.where(is_on_board, y * config.width + x, NO_MOVE)
