"""PPO with `ConvNetwork`, and the mine's penalty as its only reward. Your own module can take its place."""

from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule

from mines_agents import PPO_SETTINGS, MinesweeperPolicy
from mines_agents.benchmark import Trial

# The budgets are short, so it looks less far ahead and updates more often.
SETTINGS: dict[str, Any] = PPO_SETTINGS | {
    "batch_size": 64,
    "n_epochs": 2,
    "gamma": 0.2,
    "ent_coef": 0.05,
    "vf_coef": 20.0,
    "learning_rate": LinearSchedule(6e-3, 3e-4, 1.0),
}


def learn(trial: Trial) -> None:
    # Without a reward for reveals, a player who cannot see the board would rather stall.
    rewards: dict[str, Any] = {} if trial.task.is_memory else {"reveal_reward": 0.0, "win_reward": 0.0}
    envs = trial.make_vec_env(32, **rewards)
    board = trial.task.boards[0]
    is_mixed = len(trial.task.boards) > 1  # The observation then holds the mine count.
    told: dict[str, Any] = {} if is_mixed else {"mines": board.mines, "first_click": board.first_click}
    model = PPO(MinesweeperPolicy, envs, policy_kwargs={"network": "conv", **told}, seed=trial.seed, **SETTINGS)
    trial.follow(model)
    model.learn(trial.steps)
