"""Moving a network's weights into a Stable-Baselines3 model."""

import inspect
from dataclasses import asdict, replace
from typing import Any

from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from mines_agents.network.base import Network
from mines_agents.network.making import load_into, warn_if_play_is_lost
from mines_agents.network.names import GRAPH
from mines_agents.players.loading import agent_of
from mines_agents.sb3.dqn import MaskedDQN
from mines_agents.sb3.observations import require_plain_observations
from mines_agents.sb3.policy import MinesweeperPolicy
from mines_agents.sb3.q_policy import MinesweeperQPolicy
from mines_agents.sb3.settings import DQN_SETTINGS, PPO_SETTINGS
from mines_env.config import Configuration
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.plumbing.checks import InputError

_POLICY_AND_SETTINGS = {PPO: (MinesweeperPolicy, PPO_SETTINGS), MaskedDQN: (MinesweeperQPolicy, DQN_SETTINGS)}
_STOCK_PACKAGES = ("mines_agents.", "sb3_contrib.", "stable_baselines3.")


def network_of(source: Any) -> Network | None:
    """The network of a trained agent, of a policy of ours, or of a model that uses one."""
    for holder in (source, getattr(source, "policy", None)):
        network = getattr(holder, "network", None)
        if isinstance(network, Network):
            return network
    return None


def network_that_plays(model: Any) -> Network | None:
    """The network of a model or a policy, if no code of the user's has a say in its moves. It can then play alone."""
    policy = getattr(model, "policy", model)
    if type(policy) not in (MinesweeperPolicy, MinesweeperQPolicy):
        return None
    has_replaced_method = any(inspect.isfunction(getattr(type(policy), name, None)) for name in vars(policy))
    predict = getattr(model.predict, "__func__", None)
    has_stock_predict = predict is not None and predict.__module__.startswith(_STOCK_PACKAGES)
    return policy.network if has_stock_predict and not has_replaced_method else None


def to_sb3(source: Any, env: Any, *, algorithm: type[PPO | MaskedDQN] | None = None, **settings: Any) -> Any:
    """A model for `env`, of any board size, that starts from a copy of the weights of `source`.

    Args:
        source: A model with a policy of ours, or a trained agent or its name.
        env: A Gymnasium environment or a `VecEnv`.
        algorithm: `PPO` or `MaskedDQN`. By default it is `MaskedDQN` for a source that learned by DQN, and else `PPO`.
        **settings: Its arguments, over `PPO_SETTINGS` or `DQN_SETTINGS`. The learning rate is a tenth of theirs by
            default.
    """
    network = network_of(agent_of(source))
    if network is None:
        raise TypeError(f"source must be a trained agent or a model with MinesweeperPolicy, got {source!r}")
    algorithm = algorithm or (MaskedDQN if network.plays_values else PPO)
    if algorithm not in _POLICY_AND_SETTINGS:
        raise InputError(f"algorithm must be the class PPO or MaskedDQN, got {algorithm!r}")
    warn_if_play_is_lost(network, plays_values=algorithm is MaskedDQN)
    policy, usual = _POLICY_AND_SETTINGS[algorithm]
    from_scratch = usual["learning_rate"]
    settings.setdefault("learning_rate", replace(from_scratch, rate=from_scratch.rate / 10))
    return model_with(network, algorithm, policy, env, usual | settings)


def model_with(network: Network, algorithm: Any, policy: type, env: Any, settings: dict[str, Any]) -> Any:
    """A new model, whose network is a copy of this one."""
    policy_kwargs = _keywords_for(network, env) | settings.get("policy_kwargs", {})
    model = algorithm(policy, env, **settings | {"policy_kwargs": policy_kwargs})
    require_plain_observations(model)
    for part in model.policy.modules():  # DQN has two.
        if isinstance(part, Network):
            load_into(part, network.tensors())
    return model


def _keywords_for(network: Any, env: Any) -> dict[str, Any]:
    is_graph = network.name == GRAPH
    keywords: dict[str, Any] = {"architecture": asdict(network.architecture)} if is_graph else {"network": network.make}
    configs = boards_of(env)
    keys = env.observation_space.keys() if isinstance(env.observation_space, spaces.Dict) else ()
    if "mines" not in keys:
        keywords["mines"] = configs[0].mines
    if RULE_KEY not in keys and is_graph:
        if len({config.promises_zero for config in configs}) > 1 and network.architecture.start != "untold":
            raise InputError(
                "env's boards differ in their first-click rule: use one rule, or MixedBoards(tell_rule=True)"
            )
        keywords["first_click"] = configs[0].first_click
    return keywords


def boards_of(env: Any) -> list[Configuration]:
    def values(name: str) -> list[Any]:
        return env.get_attr(name) if isinstance(env, VecEnv) else [env.get_wrapper_attr(name)]

    is_mixed = env.has_attr("set_boards") if isinstance(env, VecEnv) else env.has_wrapper_attr("set_boards")
    return values("boards")[0] if is_mixed else values("config")
