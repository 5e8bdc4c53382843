"""What a model's observation space, and its last observations, say of the game that it saw."""

from typing import Any

import numpy as np
from gymnasium import spaces
from torch import Tensor

from mines_env.config import OPENED_MINE
from mines_env.engine.counts import impossible_counts
from mines_env.engine.observations import PLANES, is_scaled, observation_with, space_of_board, states_in
from mines_env.plumbing.checks import InputError

SCALED_OBSERVATIONS = (
    "this network reads cell codes, and a wrapper has scaled these observations: with VecNormalize, pass norm_obs=False"
)
ASK_FOR_ENV = (
    "give evaluate make_env, a function that makes the model's env with all its wrappers. "
    "In a trial of the benchmark, give follow those wrappers as wrap"
)


def board_space(space: spaces.Space, reader: str) -> Any:
    """The part of a space that is the board, for a network that reads cell codes."""
    board: Any = space["observation"] if isinstance(space, spaces.Dict) and "mines" in space.spaces else space
    shape: Any = board.shape or ()
    if len(shape) < 2 or shape[:-2] not in ((), (1,), (PLANES,)):
        raise InputError(f"{reader} needs the 'state', 'one_hot' or 'scaled' observation, got {space}")
    if not have_same_values(board, space_of_board(shape[-2:], observation_with(shape))):
        raise InputError(SCALED_OBSERVATIONS)
    return board


def states_of(boards: Tensor) -> np.ndarray:
    """The state layers in a batch of any of our observations."""
    observation = observation_with(boards.shape[1:])
    if observation != "scaled":
        return states_in(codes_of(boards), observation)
    values = boards.cpu().numpy()
    if not is_scaled(values):
        raise InputError(SCALED_OBSERVATIONS)
    return states_in(values, observation)


def codes_of(observed: Tensor) -> np.ndarray:
    values = observed.cpu().numpy()
    if not are_codes(values):
        raise InputError(SCALED_OBSERVATIONS)
    return values


def are_unchanged(values: np.ndarray) -> bool:
    """Whether one of our environments could have given these numbers."""
    return are_codes(values) or is_scaled(values)


def are_codes(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or bool((values == np.abs(values.round())).all())


def parts_of(observation: Any) -> list[np.ndarray]:
    """The arrays in an observation, or in a batch of them."""
    if observation is None:
        return []
    if isinstance(observation, dict):
        return [part for value in observation.values() for part in parts_of(value)]
    return [np.asarray(observation)]


def shapes_in(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: shapes_in(part) for key, part in space.items()}
    return space.shape


def have_same_values(trained: Any, given: Any) -> bool:
    """Whether two spaces are equal, but for their dtypes."""
    if shapes_in(trained) != shapes_in(given):
        return False
    if isinstance(trained, spaces.Dict):
        return all(have_same_values(trained[key], given[key]) for key in given)
    if isinstance(trained, spaces.Box) and isinstance(given, spaces.Box):
        return np.allclose(trained.low, given.low) and np.allclose(trained.high, given.high)
    return trained == given


def normaliser_of(model: Any) -> Any:
    """The model's own `VecNormalize`, if it has one that scales observations."""
    normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
    return normaliser if normaliser is not None and normaliser.norm_obs else None


def require_plain_observations(model: Any) -> None:
    if normaliser_of(model) is not None:
        raise InputError(SCALED_OBSERVATIONS)


def last_observations(model: Any) -> list[np.ndarray]:
    """A model keeps these, also when it is saved. They can betray a wrapper that is gone, and have no public name."""
    return parts_of(getattr(model, "_last_obs", None))


def was_normalised(model: Any) -> bool:
    """Whether a `VecNormalize` scaled the last observations. It leaves the space as it was, so only they show it."""
    originals = parts_of(getattr(model, "_last_original_obs", None))
    for original, last in zip(originals, last_observations(model), strict=False):
        became_floats = original.dtype != last.dtype
        became_negative = last.min() < 0 <= original.min() and _lowest_value(model.observation_space) >= 0
        left_our_scale = is_scaled(original) and not is_scaled(last)
        if became_floats or became_negative or left_our_scale:
            return True
    return False


def unknown_statistics() -> InputError:
    return InputError(
        "the model was trained behind VecNormalize, and its statistics are not here. Load them with "
        "VecNormalize.load(path, DummyVecEnv([...])), and let make_env return that"
    )


def require_plain_last_observations(model: Any) -> None:
    if was_normalised(model):
        raise unknown_statistics()
    if not all(map(_could_be_plain, last_observations(model))):
        raise InputError(f"the model's last observations are not those of the plain game: {ASK_FOR_ENV}")


def _lowest_value(space: Any) -> float:
    flat: Any = spaces.flatten_space(space)
    return float(flat.low.min())


def _could_be_plain(batch: np.ndarray) -> bool:
    if batch.ndim == 4 and is_scaled(batch):
        return _could_be_plain(states_in(batch, "scaled"))
    if batch.ndim == 2 and is_scaled(batch[None]):  # Flattened.
        return True
    if not are_codes(batch) or batch.min() < 0:
        return False
    if batch.ndim == 4:
        return bool((batch.sum(axis=1) == 1).all()) and _could_be_plain(batch.argmax(axis=1))
    if batch.ndim == 3:
        return batch.max() <= OPENED_MINE and not any(impossible_counts(state).any() for state in batch)
    return True
