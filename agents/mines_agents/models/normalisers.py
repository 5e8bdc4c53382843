"""Wrappers that scale observations by running statistics. Those are a part of the model, so they play frozen."""

import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import NormalizeObservation

from mines_agents.agent import has_method
from mines_env.plumbing.checks import InputError

Statistics = Any  # A `RunningMeanStd`, or a dict of them for a `Dict` of observations.


def layers_of(env: Any) -> list[Any]:
    """The wrappers of an environment or of a `VecEnv` of one, from the outermost."""
    if isinstance(env, gymnasium.Wrapper):
        return [env, *layers_of(env.env)]
    if "venv" in vars(env):
        return [env, *layers_of(env.venv)]
    if "envs" in vars(env):
        return layers_of(env.envs[0])
    return []


def is_vec_normaliser(layer: Any) -> bool:
    return has_method(type(layer), "normalize_obs") and layer.norm_obs


def trained_statistics(env: gymnasium.Env, model: Any) -> list[Statistics]:
    """For each normaliser of a new environment, its own statistics if it has any, or else those of the model's."""
    normalisers = _normalisers_in(env)
    found = []
    for layer in normalisers:
        statistics = layer.obs_rms
        is_only_of_its_kind = [type(other) for other in normalisers].count(type(layer)) == 1
        if _are_fresh(statistics) and is_only_of_its_kind:
            statistics = _from_model(layer, model)
        if _are_fresh(statistics) or _shapes(statistics) != _shapes(layer.obs_rms):
            raise _no_statistics(layer)
        found.append(copy.deepcopy(statistics))
    return found


def freeze(env: gymnasium.Env, statistics: list[Statistics]) -> None:
    for layer, own in zip(_normalisers_in(env), statistics, strict=True):
        layer.obs_rms = own
        if is_vec_normaliser(layer):
            layer.training = False
        else:
            layer.update_running_mean = False


def as_arrays(statistics: list[Statistics]) -> dict[str, np.ndarray]:
    """The means and variances, for a hash."""
    parts = [part for own in statistics for part in _parts(own)]
    return {str(index): np.stack([part.mean, part.var]) for index, part in enumerate(parts)}


def _normalisers_in(env: gymnasium.Env) -> list[Any]:
    return [layer for layer in layers_of(env) if isinstance(layer, NormalizeObservation) or is_vec_normaliser(layer)]


def _from_model(layer: Any, model: Any) -> Statistics:
    """The statistics of the same kind of wrapper in the model's env. Without one, those of `layer` itself."""
    if not has_method(model, "get_vec_normalize_env") or model.env is None:
        return layer.obs_rms
    if is_vec_normaliser(layer):
        own = model.get_vec_normalize_env()
        return own.obs_rms if own is not None and own.norm_obs else layer.obs_rms
    slots = model.env.unwrapped
    if getattr(slots, "closed", False) or not slots.has_attr("obs_rms"):
        return layer.obs_rms
    return slots.get_attr("obs_rms", indices=0)[0]


def _parts(statistics: Statistics) -> list[Any]:
    return list(statistics.values()) if isinstance(statistics, dict) else [statistics]


def _shapes(statistics: Statistics) -> list[tuple[int, ...]]:
    return [np.shape(part.mean) for part in _parts(statistics)]


def _are_fresh(statistics: Statistics) -> bool:
    """Whether they have seen nothing, or only the observation of one reset."""
    return all(not np.any(part.mean) or round(part.count) == 1 for part in _parts(statistics))


def _no_statistics(layer: Any) -> InputError:
    if is_vec_normaliser(layer):
        cure = "save them with envs.save(path) after training, and let make_env return VecNormalize.load(path, ...)"
    else:
        cure = "keep the obs_rms of the wrapper that you trained with, and let make_env set wrapper.obs_rms to it"
    return InputError(
        f"the {type(layer).__name__} of make_env has no trained statistics, and the model cannot supply them: {cure}"
    )
