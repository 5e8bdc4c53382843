"""DQN with `ConvNetwork`, and the mine's penalty as its only reward. Your own module can take its place."""

from typing import Any

from mines_agents import DQN_SETTINGS, MaskedDQN, MinesweeperQPolicy
from mines_agents.benchmark import CannotDo, Trial

# The budgets are short, so it looks less far ahead and updates more often.
SETTINGS: dict[str, Any] = DQN_SETTINGS | {"gamma": 0.3, "batch_size": 128}


def learn(trial: Trial) -> None:
    if trial.task.is_memory:
        raise CannotDo("the task has no action masks")
    envs = trial.make_vec_env(32, reveal_reward=0.0, win_reward=0.0)
    board = trial.task.boards[0]
    is_mixed = len(trial.task.boards) > 1  # The observation then holds the mine count.
    told: dict[str, Any] = {} if is_mixed else {"mines": board.mines, "first_click": board.first_click}
    model = MaskedDQN(MinesweeperQPolicy, envs, policy_kwargs={"network": "conv", **told}, seed=trial.seed, **SETTINGS)
    trial.follow(model)
    model.learn(trial.steps)
