"""PPO with dense layers, which never chooses an opened cell. It needs sb3-contrib."""

from sb3_contrib import MaskablePPO

from mines_agents.benchmark import CannotDo, Trial


def learn(trial: Trial) -> None:
    if len(trial.task.boards) > 1:
        raise CannotDo("its dense layers fit one size of board")
    if trial.task.is_memory:
        raise CannotDo("the task has no action masks")
    model = MaskablePPO("MlpPolicy", trial.make_vec_env(16, observation="one_hot"), n_steps=128, seed=trial.seed)
    trial.follow(model)
    model.learn(trial.steps)
