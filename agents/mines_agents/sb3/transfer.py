"""Moving a network's weights into a Stable-Baselines3 model."""

import inspect
from dataclasses import asdict, replace
from typing import Any

from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from mines_agents.network.module import MinesweeperNetwork
from mines_agents.players.loading import agent_of
from mines_agents.sb3.observations import require_plain_observations
from mines_agents.sb3.policy import MinesweeperPolicy
from mines_agents.sb3.settings import PPO_SETTINGS
from mines_env.config import Configuration
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.plumbing.checks import InputError

_STOCK_PACKAGES = ("mines_agents.", "sb3_contrib.", "stable_baselines3.")


def network_of(source: Any) -> MinesweeperNetwork | None:
    """The network of a trained agent, of a `MinesweeperPolicy`, or of a model that uses one."""
    for holder in (source, getattr(source, "policy", None)):
        network = getattr(holder, "network", None)
        if isinstance(network, MinesweeperNetwork):
            return network
    return None


def network_that_plays(model: Any) -> MinesweeperNetwork | None:
    """The network of a model or a policy, if no code of the user's has a say in its moves. It can then play alone."""
    policy = getattr(model, "policy", model)
    if type(policy) is not MinesweeperPolicy:
        return None
    has_replaced_method = any(inspect.isfunction(getattr(MinesweeperPolicy, name, None)) for name in vars(policy))
    predict = getattr(model.predict, "__func__", None)
    has_stock_predict = predict is not None and predict.__module__.startswith(_STOCK_PACKAGES)
    return policy.network if has_stock_predict and not has_replaced_method else None


def to_sb3(source: Any, env: Any, **settings: Any) -> PPO:
    """A `PPO` model for `env`, of any board size, that starts from a copy of the weights of `source`.

    Args:
        source: A model with `MinesweeperPolicy`, or a trained agent or its name.
        env: A Gymnasium environment or a `VecEnv`.
        **settings: Arguments of `PPO`, over `PPO_SETTINGS`. The learning rate is a tenth of theirs by default.
    """
    network = network_of(agent_of(source))
    if network is None:
        raise TypeError(f"source must be a trained agent or a model with MinesweeperPolicy, got {source!r}")
    policy_kwargs: dict[str, Any] = {"architecture": asdict(network.architecture)}
    configs = boards_of(env)
    keys = env.observation_space.keys() if isinstance(env.observation_space, spaces.Dict) else ()
    if "mines" not in keys:
        policy_kwargs["mines"] = configs[0].mines
    if RULE_KEY not in keys:
        if len({config.promises_zero for config in configs}) > 1 and network.architecture.start != "untold":
            raise InputError(
                "env's boards differ in their first-click rule: use one rule, or MixedBoards(tell_rule=True)"
            )
        policy_kwargs["first_click"] = configs[0].first_click
    policy_kwargs |= settings.pop("policy_kwargs", {})
    from_scratch = PPO_SETTINGS["learning_rate"]
    settings.setdefault("learning_rate", replace(from_scratch, rate=from_scratch.rate / 10))
    model = PPO(MinesweeperPolicy, env, policy_kwargs=policy_kwargs, **PPO_SETTINGS | settings)
    require_plain_observations(model)
    model.policy.network.load_state_dict(network.state_dict())  # type: ignore[union-attr]
    return model


def boards_of(env: Any) -> list[Configuration]:
    def values(name: str) -> list[Any]:
        return env.get_attr(name) if isinstance(env, VecEnv) else [env.get_wrapper_attr(name)]

    is_mixed = env.has_attr("set_boards") if isinstance(env, VecEnv) else env.has_wrapper_attr("set_boards")
    return values("boards")[0] if is_mixed else values("config")
