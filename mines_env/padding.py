"""Boards of several sizes in one shape: each in the top left, with the code of an opened mine around it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from mines_env.config import OPENED_MINE, Configuration
from mines_env.engine.boards import NO_MOVE
from mines_env.shared.checks import InputError
from mines_env.task import PLANES, one_hot


def padded_shape(configs: Sequence[Configuration]) -> tuple[int, int]:
    return max(config.height for config in configs), max(config.width for config in configs)


def mines_in_observation_space(board: spaces.Space, cells: int) -> spaces.Dict:
    return spaces.Dict({"observation": board, "mines": spaces.Box(0, cells, (1,), np.int32)})


class Padding(NamedTuple):
    height: int
    width: int

    @property
    def cells(self) -> int:
        return self.height * self.width

    def require_fit(self, config: Configuration) -> None:
        if config.height > self.height or config.width > self.width:
            raise InputError(f"a {config} board does not fit the padding, which is {self.width}x{self.height}")

    def observation_space(self, is_one_hot: bool) -> spaces.Dict:
        board = (
            spaces.Box(0, 1, (PLANES, *self), np.uint8)
            if is_one_hot
            else spaces.Box(0, OPENED_MINE, tuple(self), np.uint8)
        )
        return mines_in_observation_space(board, self.cells)

    def boards(self, boards: np.ndarray) -> np.ndarray:
        """A batch of state layers, or of one-hot observations, padded."""
        blank = np.full(self, OPENED_MINE, np.uint8)
        padded = np.repeat((one_hot(blank) if boards.ndim == 4 else blank)[None], len(boards), axis=0)
        padded[..., : boards.shape[-2], : boards.shape[-1]] = boards
        return padded

    def risks(self, risks: np.ndarray) -> np.ndarray:
        """One board's risks, with zeros for the padding. Past the solver's budget, all are NaN."""
        padded = np.full(self, 0 * risks[0, 0], risks.dtype)
        padded[: risks.shape[0], : risks.shape[1]] = risks
        return padded

    def masks(self, masks: np.ndarray, config: Configuration) -> np.ndarray:
        """A batch of flat masks, with zeros for the padding."""
        padded = np.zeros((len(masks), *self), masks.dtype)
        padded[:, : config.height, : config.width] = masks.reshape(-1, *config.shape)
        return padded.reshape(len(masks), self.cells)

    def cells_of(self, actions: Any, config: Configuration, to_nearest: bool = False) -> np.ndarray:
        """Padded actions as the board's own. One on the padding is `NO_MOVE`, or goes `to_nearest` cell."""
        y, x = np.divmod(actions, self.width)
        nearest = np.minimum(y, config.height - 1) * config.width + np.minimum(x, config.width - 1)
        return nearest if to_nearest else np.where((y < config.height) & (x < config.width), nearest, NO_MOVE)
