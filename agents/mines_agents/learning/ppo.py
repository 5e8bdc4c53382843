"""Training by stock Stable-Baselines3 PPO, from reward alone."""

from dataclasses import asdict
from typing import Any

from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from mines_agents.learning.curriculum import slots_for
from mines_agents.learning.mixed_boards import MixedBoards
from mines_agents.learning.network import MinesweeperNetwork
from mines_agents.learning.policy import PPO_SETTINGS, MinesweeperPolicy
from mines_agents.learning.vec_env import make_vec_env
from mines_env.config import Configuration

SETTINGS: dict[str, Any] = PPO_SETTINGS | {
    "learning_rate": 3e-3,
    "n_envs": 256,
    # Paying for reveals teaches haste. Only the mine's penalty bears on winning.
    "rewards": {"reveal_reward": 0.0, "win_reward": 0.0, "mine_reward": -1.0},
}


def network_of(source: Any) -> MinesweeperNetwork | None:
    """The network of a trained agent, of a `MinesweeperPolicy`, or of a model that uses one."""
    for holder in (source, getattr(source, "policy", None)):
        if isinstance(network := getattr(holder, "network", None), MinesweeperNetwork):
            return network
    return None


def to_sb3(source: Any, env: Any, **settings: Any) -> PPO:
    """A `PPO` model for `env`, of any board size, that starts from a copy of the weights of `source`.

    Args:
        source: A model with `MinesweeperPolicy`, or a trained agent from `load_agent`.
        env: A Gymnasium environment or a `VecEnv`.
        settings: Arguments of `PPO`, over `PPO_SETTINGS`.
    """
    network = network_of(source)
    if network is None:
        raise TypeError(f"source must be a trained agent or a model with MinesweeperPolicy, got {source!r}")
    policy_kwargs: dict[str, Any] = {"architecture": asdict(network.architecture)}
    if not isinstance(env.observation_space, spaces.Dict):
        config = env.get_attr("config")[0] if isinstance(env, VecEnv) else env.get_wrapper_attr("config")
        policy_kwargs["mines"] = config.mines
    policy_kwargs |= settings.pop("policy_kwargs", {})
    model = PPO(MinesweeperPolicy, env, policy_kwargs=policy_kwargs, **PPO_SETTINGS | settings)
    model.policy.network.load_state_dict(network.state_dict())  # type: ignore[union-attr]
    return model


class PpoLearner:
    """Each `update` is one rollout and one round of PPO's updates on it."""

    def __init__(
        self, network: MinesweeperNetwork, boards: list[Configuration], settings: dict[str, Any], seed: int
    ) -> None:
        settings = dict(settings)
        rewards, slots = settings.pop("rewards"), slots_for(boards, settings.pop("n_envs"))
        parts = [
            make_vec_env(n_envs=count, **asdict(board), **rewards) for board, count in zip(boards, slots, strict=True)
        ]
        self.network = network
        self._model = to_sb3(self, MixedBoards(parts), **settings, seed=seed % 2**32, device=network.risk.weight.device)
        self._model.set_logger(Logger(folder=None, output_formats=[]))
        self.network = self._model.policy.network  # type: ignore[assignment]
        self.optimizer = self._model.policy.optimizer

    def update(self, learning_rate: float) -> int:
        steps = self._model.n_steps * self._model.n_envs
        self._model.lr_schedule = lambda _: learning_rate
        self._model.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        return steps
