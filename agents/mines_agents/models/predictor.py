"""A user's Stable-Baselines3 model, with what an evaluation needs beside its moves: a name, a hash and masks."""

import copy
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from mines_agents.agent import agent_name, takes, weights_hash_of
from mines_agents.envs.observations import (
    are_codes,
    are_unchanged,
    have_same_values,
    last_observations,
    normaliser_of,
    parts_of,
    shapes_in,
    unknown_statistics,
    was_normalised,
)
from mines_agents.networks.base import as_arrays
from mines_agents.networks.graph.architecture import MASKED
from mines_agents.networks.outputs import diverged
from mines_agents.networks.storage import checksum
from mines_env.engine.randomness import derive_seeds
from mines_env.plumbing.checks import InputError

_CURE = "envs.observation_space = gymnasium.spaces.Box(-10, 10, envs.observation_space.shape)"
_CURE_OF_A_DICT = (
    "envs.observation_space = gymnasium.spaces.Dict("
    "{key: gymnasium.spaces.Box(-10, 10, part.shape) for key, part in envs.observation_space.items()})"
)


class Predictor:
    """Plays a model's best move, with masks if it takes them or is to be masked.

    A model that has just opened nothing would see the same board, and choose the same cell for ever. So it then
    draws its move from its own distribution, as it did in training.

    Args:
        model: A model, or its policy.
        mask: Whether to bar opened cells, if the model takes no masks.
        normaliser: A `VecNormalize` that its observations have yet to pass, or None.
        statistics: Those of every normaliser that it plays behind. They are a part of its weights, in effect.
    """

    def __init__(self, model: Any, mask: bool, normaliser: Any, statistics: dict[str, np.ndarray]) -> None:
        policy = getattr(model, "policy", model)
        if not all(parameter.isfinite().all() for parameter in policy.parameters()):
            raise diverged("weights")
        self._model = model
        self._normaliser = normaliser
        self._masked_layer = None
        self.name = agent_name(model)
        self.weights_hash = checksum(as_arrays(policy.state_dict()), weights_hash_of(model))
        if statistics:
            self.weights_hash = checksum(statistics, self.weights_hash)
        if mask and not takes(model.predict, "action_masks"):
            self.name += " (masked)"
            if takes(policy.predict, "action_masks"):
                self._model = policy
            else:
                self._masked_layer = _scoring_layer(policy)
        finds_its_own = getattr(model, "find_masks", None) is not None and not statistics
        self._takes_masks = takes(self._model.predict, "action_masks") and not finds_its_own

    def predict(
        self,
        observation: Any,
        state: Any,
        episode_start: Any,
        deterministic: bool,
        *,
        seeds: np.ndarray,
        opened_nothing: np.ndarray,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        if self._normaliser is not None:
            observation = self._normaliser.normalize_obs(observation)
        arguments = {"state": state, "episode_start": episode_start}
        if self._takes_masks:
            arguments["action_masks"] = action_masks
        with self._barring(action_masks):
            actions, memory = self._model.predict(observation, **arguments, deterministic=deterministic)
        if opened_nothing.any():
            actions = self._with_samples(np.array(actions), opened_nothing, seeds)
        return actions, memory

    def _with_samples(self, actions: np.ndarray, chosen: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """In the chosen rows, put a sample in the place of the best action, unless other code has chosen that.

        PyTorch has one generator for a whole batch, so with that a game's moves would depend on the games beside it.
        """
        columns = actions.reshape(len(actions), -1).T
        distributions = _last_distributions(self._model)
        if len(distributions) != len(columns):
            return actions
        for number, (column, distribution) in enumerate(zip(columns, distributions, strict=True), 1):
            chances = distribution.probs.cpu().double().numpy()
            totals = chances.cumsum(axis=1)
            shares = ((derive_seeds(seeds, number) >> np.uint64(12)) + 0.5) / 2**52
            samples = (totals < shares[:, None] * totals[:, -1:]).sum(axis=1)
            np.copyto(column, samples, where=chosen & (column == chances.argmax(axis=1)))
        return actions

    def _barring(self, action_masks: Any) -> AbstractContextManager[Any]:
        """For a while, give the opened cells the lowest score."""
        if self._masked_layer is None:
            return nullcontext()

        def bar(_: Any, __: Any, scores: Tensor) -> Tensor:
            barred = torch.from_numpy(~action_masks.astype(bool)).to(scores.device)
            if barred.shape[1] != scores.shape[-1]:
                raise _cannot_mask()
            return scores.masked_fill(barred if scores.ndim == 2 else barred[:, None], MASKED)  # Or by quantile.

        return self._masked_layer.register_forward_hook(bar)

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the model without what `save` leaves out too: its env, logger and buffers.

        Stable-Baselines3 names those only in a private method.
        """
        model = copy.copy(self._model)
        for name in getattr(model, "_excluded_save_params", list)():
            if not isinstance(vars(model).get(name), nn.Module | torch.device):
                vars(model).pop(name, None)
        return vars(self) | {"_model": model}


def has_distribution(model: Any) -> bool:
    """Whether it gives each of its discrete actions a chance, as PPO does and DQN does not."""
    policy = getattr(model, "policy", model)
    return hasattr(policy, "action_dist") and not isinstance(policy.action_space, gymnasium.spaces.Box)


def _last_distributions(model: Any) -> list[Categorical]:
    """One for each part of an action. A stock policy keeps those of its last call."""
    holder = getattr(getattr(model, "policy", model), "action_dist", None)
    last = getattr(holder, "distributions", None) or getattr(holder, "distribution", None)
    return [one for one in (last if isinstance(last, list) else [last]) if isinstance(one, Categorical)]


def normaliser_to_apply(model: Any, env: gymnasium.Env) -> Any:
    """For an `env` with no `VecNormalize`: the model's own, since `predict` does not normalise, or else None.

    An `env` that plainly lacks a wrapper of the model's is refused.
    """
    first, _ = env.reset(seed=0)
    normaliser = normaliser_of(model)
    if normaliser is not None and first in normaliser.venv.observation_space:
        return normaliser
    if was_normalised(model) and all(map(are_unchanged, parts_of(first))):
        raise unknown_statistics()
    _require_same_spaces(model, env)
    gives_integers = all(part.dtype.kind in "iu" for part in parts_of(first))
    if gives_integers and not all(map(are_codes, last_observations(model))):
        raise InputError("the model was trained on scaled observations, and make_env lacks the wrapper for that")
    return None


def require_masks_of_its_actions(model: Any, layers: list[Any]) -> None:
    """Refuse a wrapper that changes the actions, and offers no masks for its own."""
    if takes(model.predict, "action_masks"):
        return
    for layer in layers:
        if isinstance(layer, gymnasium.ActionWrapper) and not hasattr(layer, "action_masks"):
            raise _cannot_mask()


def _require_same_spaces(model: Any, env: gymnasium.Env) -> None:
    """Other shapes are left to the model's `predict`, which refuses them unless it takes any size of board."""
    if shapes_in(model.observation_space) != shapes_in(env.observation_space):
        return
    if have_same_values(model.observation_space, env.observation_space) and model.action_space == env.action_space:
        return
    raise InputError(
        f"the model was trained on {model.observation_space} with the actions {model.action_space}, and make_env "
        f"gives {env.observation_space} with {env.action_space}: give it the wrappers that the model was trained with"
    )


def _scoring_layer(policy: Any) -> nn.Module:
    """The layer whose highest output is the move."""
    layers = [getattr(policy, name) for name in ("action_net", "q_net", "quantile_net") if hasattr(policy, name)]
    if not layers or not isinstance(policy.action_space, gymnasium.spaces.Discrete):
        raise _cannot_mask()
    return layers[0]


def _cannot_mask() -> InputError:
    return InputError(
        "mask needs a model with a score for each cell, as PPO, A2C and DQN have without an action wrapper"
    )


def advice_on_rounding(model: Any) -> str:
    """What to tell the user if the model trained on rounded observations, and otherwise nothing."""
    normaliser = normaliser_of(model)
    stored = getattr(getattr(model, "rollout_buffer", None), "observations", None)
    if stored is None or (normaliser is None and not was_normalised(model)):
        return ""
    if isinstance(stored, dict):
        scaled = [stored[key] for key in getattr(normaliser, "norm_obs_keys", stored)]
        cure = _CURE_OF_A_DICT
    else:
        scaled = [stored]
        cure = _CURE
    if all(part.dtype.kind == "f" for part in scaled):
        return ""
    return (
        "the win rate is true, but the model trained on rounded observations. VecNormalize keeps the uint8 space, so "
        "Stable-Baselines3 stored the scaled values as whole numbers. For a float32 space, add this line after "
        f"envs = VecNormalize(...), and train again: {cure}"
    )
