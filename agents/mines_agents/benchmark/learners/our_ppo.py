"""PPO with `MinesweeperPolicy`, and the mine's penalty as its only reward."""

from typing import Any

from stable_baselines3 import PPO

from mines_agents import PPO_SETTINGS, MinesweeperPolicy
from mines_agents.benchmark import Trial


def learn(trial: Trial) -> None:
    # Without a reward for reveals, a player who cannot see the board would rather stall.
    rewards: dict[str, Any] = {} if trial.task.is_memory else {"reveal_reward": 0.0, "win_reward": 0.0}
    board, *others = trial.task.boards
    told = {} if others else {"mines": board.mines, "first_click": board.first_click}
    settings: dict[str, Any] = PPO_SETTINGS | {"batch_size": 128, "vf_coef": 250.0, "policy_kwargs": told}
    if board.cells > 100:  # Here few moves are beside a number, and some seeds would never learn to read one.
        settings |= {"batch_size": 32, "ent_coef": 0.1}
    model = PPO(MinesweeperPolicy, trial.make_vec_env(32, **rewards), seed=trial.seed, **settings)
    trial.follow(model)
    model.learn(trial.steps)
