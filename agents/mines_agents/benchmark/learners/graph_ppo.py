"""PPO with the graph network and `PPO_SETTINGS`, and the mine's penalty as its only reward."""

from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule

from mines_agents import PPO_SETTINGS, MinesweeperPolicy
from mines_agents.benchmark import Trial

# On a large board few moves are beside a number. Learning to read one then takes many small and steady updates.
LARGE_BOARD_SETTINGS = {
    "n_steps": 8,
    "batch_size": 32,
    "gamma": 0.8,
    "gae_lambda": 0.2,
    "ent_coef": 0.1,
    "vf_coef": 250.0,
    "learning_rate": LinearSchedule(3e-3, 1e-4, 1.0),
}
LARGE_BOARD_OPTIMIZER = {"momentum": 0.9, "weight_decay": 0.0}


def learn(trial: Trial) -> None:
    # Without a reward for reveals, a player who cannot see the board would rather stall.
    rewards: dict[str, Any] = {} if trial.task.is_memory else {"reveal_reward": 0.0, "win_reward": 0.0}
    envs = trial.make_vec_env(32, **rewards)
    board = trial.task.boards[0]
    is_mixed = len(trial.task.boards) > 1  # The observation then holds the mine count.
    keywords: dict[str, Any] = {} if is_mixed else {"mines": board.mines, "first_click": board.first_click}
    settings = PPO_SETTINGS
    if board.cells > 100:
        settings = PPO_SETTINGS | LARGE_BOARD_SETTINGS
        keywords["optimizer_kwargs"] = LARGE_BOARD_OPTIMIZER
    model = PPO(MinesweeperPolicy, envs, policy_kwargs=keywords, seed=trial.seed, **settings)
    trial.follow(model)
    model.learn(trial.steps)
