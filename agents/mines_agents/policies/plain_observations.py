"""A model that trains on boards beside their mine counts also takes the plain observations of its own board."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from mines_env.config import Configuration
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.engine.observations import observation_with, space_of_board
from mines_env.mixed.padding import Padding
from mines_env.plumbing.checks import InputError

_OTHER_WAYS = "use evaluate(model, board) or to_sb3(model, env)"


def is_plain(observation: Any, space: spaces.Space) -> bool:
    """Whether it is a board alone, where the space has the mine count too."""
    return has_mine_count(space) and not isinstance(observation, dict | tuple)


def has_mine_count(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Dict) and "mines" in space.spaces


def padding_of(space: Any) -> Padding:
    return Padding(*space["observation"].shape[-2:])


def require_board(board: Configuration | None, space: Any) -> Configuration:
    if board is None:
        raise InputError(
            f"observation must be a dict with {list(space)}, as in this model's training. For the plain game, "
            f"{_OTHER_WAYS}"
        )
    return board


def from_plain(observation: Any, board: Configuration, space: Any) -> dict[str, np.ndarray]:
    """An observation of the board's plain environment, or a batch of them, as the space has it."""
    boards = np.asarray(observation)
    wanted = space_of_board(board.shape, observation_with(space["observation"].shape)).shape
    if wanted not in (boards.shape, boards.shape[1:]):
        raise InputError(
            f"observation must be of the model's {board} board, with the shape {wanted}, got {boards.shape}. "
            f"For another board, {_OTHER_WAYS}"
        )
    batch = boards.reshape(-1, *wanted)
    parts = {"observation": padding_of(space).boards(batch), "mines": np.full((len(batch), 1), board.mines)}
    if RULE_KEY in space.spaces:
        parts[RULE_KEY] = np.full((len(batch), 1), board.promises_zero, np.uint8)
    if boards.shape == wanted:
        return {key: part[0] for key, part in parts.items()}
    return parts


def predict_plain(
    predict: Callable[..., Any], model: Any, observation: Any, deterministic: bool, action_masks: Any = None
) -> np.ndarray:
    """The actions on the board of a model or a policy, from a `predict` that knows only its space."""
    space = model.observation_space
    board = require_board(model.board, space)
    padding = padding_of(space)
    keywords: dict[str, Any] = {"deterministic": deterministic}
    if action_masks is not None:
        masks = np.reshape(action_masks, (-1, board.cells))
        keywords["action_masks"] = np.stack([padding.mask(mask, board) for mask in masks])
    actions, _ = predict(from_plain(observation, board, space), **keywords)
    return padding.cells_of(actions, board)
