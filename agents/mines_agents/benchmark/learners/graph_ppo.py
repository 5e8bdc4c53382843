"""PPO with `MinesweeperPolicy` and `PPO_SETTINGS`, and the mine's penalty as its only reward."""

from typing import Any

from stable_baselines3 import PPO

from mines_agents import PPO_SETTINGS, MinesweeperPolicy
from mines_agents.benchmark import Trial


def learn(trial: Trial) -> None:
    # Without a reward for reveals, a player who cannot see the board would rather stall.
    rewards: dict[str, Any] = {} if trial.task.is_memory else {"reveal_reward": 0.0, "win_reward": 0.0}
    board, *others = trial.task.boards
    told = {} if others else {"mines": board.mines, "first_click": board.first_click}
    model = PPO(
        MinesweeperPolicy, trial.make_vec_env(32, **rewards), policy_kwargs=told, seed=trial.seed, **PPO_SETTINGS
    )
    trial.follow(model)
    model.learn(trial.steps)
