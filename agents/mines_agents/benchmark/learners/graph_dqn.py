"""DQN with the graph network and `DQN_SETTINGS`, and the mine's penalty as its only reward."""

from mines_agents import DQN_SETTINGS, MaskedDQN, MinesweeperQPolicy
from mines_agents.benchmark import CannotDo, Trial


def learn(trial: Trial) -> None:
    if trial.task.is_memory:
        raise CannotDo("the task has no action masks")
    envs = trial.make_vec_env(32, reveal_reward=0.0, win_reward=0.0)
    board = trial.task.boards[0]
    is_mixed = len(trial.task.boards) > 1  # The observation then holds the mine count.
    told = {} if is_mixed else {"mines": board.mines, "first_click": board.first_click}
    model = MaskedDQN(MinesweeperQPolicy, envs, policy_kwargs=told, seed=trial.seed, **DQN_SETTINGS)
    trial.follow(model)
    model.learn(trial.steps)
