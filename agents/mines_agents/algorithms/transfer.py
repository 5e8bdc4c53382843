"""Moving a network's weights into a model."""

from typing import Any

from stable_baselines3 import PPO

from mines_agents.algorithms.dqn import MaskedDQN
from mines_agents.algorithms.ppo import MinesweeperPPO
from mines_agents.network.making import warn_if_play_is_lost
from mines_agents.players.loading import agent_of
from mines_agents.sb3.networks import network_of
from mines_env.plumbing.checks import InputError


def to_sb3(source: Any, env: Any, *, algorithm: type[PPO | MaskedDQN] | None = None, **settings: Any) -> Any:
    """A model for `env`, of any board size, that starts from a copy of the weights of `source`.

    Args:
        source: A model with a policy of ours, or a trained agent or its name.
        env: As in `MinesweeperPPO`.
        algorithm: `MinesweeperPPO` or `MaskedDQN`. `PPO` stands for the first. By default it is `MaskedDQN` for a
            source that learned by DQN, and else `MinesweeperPPO`.
        **settings: Its arguments. The learning rate is a tenth of the usual one by default.
    """
    network = network_of(agent_of(source))
    if network is None:
        raise TypeError(f"source must be a trained agent or a model with MinesweeperPolicy, got {source!r}")
    if algorithm not in (None, PPO, MinesweeperPPO, MaskedDQN):
        raise InputError(f"algorithm must be the class MinesweeperPPO or MaskedDQN, got {algorithm!r}")
    plays_values = network.plays_values if algorithm is None else algorithm is MaskedDQN
    warn_if_play_is_lost(network, plays_values)
    ours = MaskedDQN if plays_values else MinesweeperPPO
    settings.setdefault("learning_rate", ours.defaults()["learning_rate"] / 10)
    return ours(network, env, **settings)
