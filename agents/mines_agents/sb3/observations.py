"""The observations that our own environments and wrappers give, told apart by their space."""

from typing import Any

import numpy as np
from gymnasium import spaces
from torch import Tensor

from mines_agents.sb3.mixed_boards import RULE_KEY
from mines_env.config import OPENED_MINE, UNOPENED, Configuration
from mines_env.padding import Padding
from mines_env.shared.checks import InputError
from mines_env.task import PLANES, one_hot

SCALED_OBSERVATIONS = (
    "this network reads cell codes, and these observations are scaled: with VecNormalize, pass norm_obs=False"
)
ASK_FOR_ENV = "give evaluate make_env, a function that makes the model's env with all its wrappers"


def board_space(space: spaces.Space, reader: str) -> Any:
    """The part of a space that is the board, for a network that reads cell codes."""
    board: Any = space["observation"] if isinstance(space, spaces.Dict) and "mines" in space.spaces else space
    shape: tuple[int, ...] = board.shape or ()
    if not (len(shape) == 2 or (len(shape) == 3 and shape[0] == PLANES)):
        raise InputError(f"{reader} needs the 'state' or 'one_hot' observation, got {space}")
    if board.low.any() or (board.high != (OPENED_MINE if len(shape) == 2 else 1)).any():
        raise InputError(SCALED_OBSERVATIONS)
    return board


def codes_of(observed: Tensor) -> np.ndarray:
    if not are_codes(values := observed.cpu().numpy()):
        raise InputError(SCALED_OBSERVATIONS)
    return values


def padding_of(space: Any, config: Configuration) -> Padding:
    """The room in which a model sees a board: that of mixed boards if it has their `Dict`, or else the board's own."""
    is_mixed = isinstance(space, spaces.Dict) and space.spaces.keys() - {RULE_KEY} == {"observation", "mines"}
    shape = (space["observation"].shape or ()) if is_mixed else ()
    padding = Padding(*(shape[-2:] if len(shape) > 1 else config.shape))
    padding.require_fit(config)
    return padding


def observations_for(space: spaces.Space, states: np.ndarray, config: Configuration) -> Any:
    """State layers as a batch of observations of `space`."""
    if not isinstance(space, spaces.Dict):
        return _boards(space, states, config)
    states = padding_of(space, config).boards(states)
    extras = {  # From the wrappers in mines_env.wrappers, and from MixedBoards.
        (np.dtype(np.int8), (config.cells,)): (states.reshape(len(states), -1) == UNOPENED).astype(np.int8),
        (np.dtype(np.int32), (1,)): np.full((len(states), 1), config.mines, np.int32),
        (np.dtype(np.uint8), (1,)): np.full((len(states), 1), config.promises_zero, np.uint8),
    }
    return {
        key: extras[part.dtype, part.shape] if (part.dtype, part.shape) in extras else _boards(part, states, config)  # type: ignore[index]
        for key, part in space.items()
    }


def _boards(space: Any, states: np.ndarray, config: Configuration) -> np.ndarray:
    shape, cells = states.shape[1:], states[0].size
    if space.shape in (shape, (cells,)):
        boards, highest = states, OPENED_MINE
    elif space.shape in ((PLANES, *shape), (PLANES * cells,)):
        boards, highest = one_hot(states), 1
    else:
        raise InputError(
            f"the model was trained on observations of shape {space.shape}, which a {config} board does not give; "
            f"if a wrapper made them, {ASK_FOR_ENV}"
        )
    if not isinstance(space, spaces.Box) or space.low.any() or (space.high != highest).any():
        raise InputError(f"the model was trained on observations in {space}, which a wrapper made: {ASK_FOR_ENV}")
    return boards.reshape(len(states), *space.shape)


def are_codes(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or bool((values == np.abs(values.round())).all())


def last_observations_are_codes(model: Any) -> bool:
    """A model keeps its last observations, also when it is saved. They betray a wrapper that we cannot see."""
    last = getattr(model, "_last_obs", None)
    return last is None or all(map(are_codes, last.values() if isinstance(last, dict) else [last]))


def require_plain_observations(model: Any) -> None:
    normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
    if normaliser is not None and normaliser.norm_obs:
        raise InputError(SCALED_OBSERVATIONS)


def require_unwrapped(model: Any) -> None:
    """For a model that is about to be shown plain codes."""
    # VecNormalize keeps integer types in its space, and a saved model has both forms of its last observations.
    original, last = getattr(model, "_last_original_obs", None), getattr(model, "_last_obs", None)
    was_changed = isinstance(original, np.ndarray) and isinstance(last, np.ndarray) and last.dtype != original.dtype
    if was_changed or not last_observations_are_codes(model):
        raise InputError(f"the model was trained on scaled observations, as VecNormalize gives them: {ASK_FOR_ENV}")
