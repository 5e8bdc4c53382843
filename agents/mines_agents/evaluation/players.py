"""From whatever a user hands to `evaluate` to something that plays."""

import warnings
from contextlib import closing
from typing import Any

from mines_agents.agent import agent_name, as_agent, has_method, takes
from mines_agents.evaluation.own_env import InOwnEnv, MakeEnv, board_of, new_env
from mines_agents.evaluation.playing import Player
from mines_env.config import Configuration
from mines_env.shared.checks import InputError


def player_of(agent: Any, mask: bool) -> Player:
    if has_method(agent, "act") or not has_method(agent, "predict"):
        player = as_agent(agent)
        if mask:
            raise InputError(f"mask is only for a Stable-Baselines3 model, got {agent_name(player)}")
        return player
    if not hasattr(agent, "observation_space"):
        raise TypeError(f"{agent_name(agent)} has predict, so it needs make_env: a function that makes its environment")
    from mines_agents.sb3.model_agent import agent_of_model

    model, doubt = agent_of_model(agent, mask)
    _warn(doubt)
    return model


def player_in(make_env: MakeEnv, model: Any, mask: bool) -> tuple[InOwnEnv, Configuration]:
    """The player, and its board."""
    if not has_method(model, "predict"):
        raise TypeError(
            f"with make_env, agent must have predict(observation, state, episode_start, deterministic), got {model!r}; "
            "as_model(agent, config) gives that to any agent"
        )
    with closing(new_env(make_env)) as env:
        config = board_of(env)
        if is_sb3(model):
            from mines_agents.sb3.predictor import predictor_in

            model, doubt = predictor_in(env, model, mask)
            _warn(doubt)
        elif mask and not takes(model.predict, "action_masks"):
            raise InputError(f"mask is only for a Stable-Baselines3 model: let {agent_name(model)} take action_masks")
    return InOwnEnv(model, make_env, config), config


def is_sb3(model: object) -> bool:
    return any(kind.__module__.startswith("stable_baselines3.") for kind in type(model).__mro__)


def _warn(doubt: str) -> None:
    if doubt:
        warnings.warn(doubt, stacklevel=4)
