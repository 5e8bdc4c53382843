"""A user's Stable-Baselines3 model, with what an evaluation needs beside its moves: a name, a hash and masks."""

import copy
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

from mines_agents.agent import agent_name, takes
from mines_agents.network.architecture import MASKED
from mines_agents.network.module import as_arrays
from mines_agents.network.storage import checksum
from mines_agents.sb3.observations import require_unwrapped
from mines_agents.sb3.wrapping import layers_of, statistics_of
from mines_env.shared.checks import InputError


class Predictor:
    """Plays a model's most likely move: with masks if it takes them, or if it is to be masked.

    Args:
        model: A model, or its policy.
        mask: Whether to bar opened cells, if the model takes no masks.
        layers: The wrappers that it will play behind.
        normaliser: A `VecNormalize` that its observations have yet to pass.
    """

    def __init__(self, model: Any, mask: bool, layers: list[gymnasium.Wrapper], normaliser: Any = None) -> None:
        policy = getattr(model, "policy", model)
        self._model, self._normaliser, self._masked_layer = model, normaliser, None
        self.name, self.weights_hash = agent_name(model), checksum(as_arrays(policy.state_dict()))
        if mask and not takes(model.predict, "action_masks"):
            self.name += " (masked)"
            if any(_hides_its_cells(layer) for layer in layers):
                raise _cannot_mask()
            if takes(policy.predict, "action_masks"):
                self._model = policy
            else:
                self._masked_layer = _scoring_layer(policy)
        self._takes_masks = takes(self._model.predict, "action_masks")

    def add_to_hash(self, statistics: dict[str, np.ndarray]) -> None:
        if statistics:
            self.weights_hash = checksum(statistics, self.weights_hash)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        if self._normaliser is not None:
            observation = self._normaliser.normalize_obs(observation)
        arguments = {"state": state, "episode_start": episode_start, "deterministic": deterministic}
        if self._masked_layer is None:
            masks = {"action_masks": action_masks} if self._takes_masks else {}
            return self._model.predict(observation, **arguments, **masks)

        def bar(_: Any, __: Any, scores: Tensor) -> Tensor:
            barred = torch.from_numpy(~action_masks.astype(bool)).to(scores.device)
            if barred.shape[1] != scores.shape[-1]:
                raise _cannot_mask()
            return scores.masked_fill(barred if scores.ndim == 2 else barred[:, None], MASKED)  # Or by quantile.

        with self._masked_layer.register_forward_hook(bar):
            return self._model.predict(observation, **arguments)

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the model without what `save` leaves out too: its env, logger and buffers."""
        model = copy.copy(self._model)
        for name in getattr(model, "_excluded_save_params", list)():
            if not isinstance(vars(model).get(name), nn.Module | torch.device):
                vars(model).pop(name, None)
        return vars(self) | {"_model": model}


def predictor_in(env: Any, model: Any, mask: bool) -> tuple[Predictor, str]:
    """The model as it plays in an environment of `make_env`, and any doubt to warn of."""
    first = env.reset(seed=0)[0]
    normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
    # A model's `predict` does not normalise. Its statistics are a part of it, unless `env` has applied them.
    if normaliser is None or getattr(env, "is_normalised", False) or first not in normaliser.venv.observation_space:
        normaliser = None
        if all(
            np.asarray(part).dtype.kind in "iu" for part in (first.values() if isinstance(first, dict) else [first])
        ):
            require_unwrapped(model)
    predictor = Predictor(model, mask, layers_of(getattr(env, "wrapped_env", env)), normaliser)
    predictor.add_to_hash(statistics_of([] if normaliser is None else [vars(normaliser)]))
    trained, given = model.observation_space, env.observation_space
    if normaliser is None and trained.shape == given.shape and trained != given:
        return predictor, f"the model was trained on {trained}, and make_env gives {given}: does it lack a wrapper?"
    return predictor, ""


def _hides_its_cells(layer: gymnasium.Wrapper) -> bool:
    """Whether a wrapper changes the actions, and offers no masks for its own."""
    return isinstance(layer, gymnasium.ActionWrapper) and not hasattr(layer, "action_masks")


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
