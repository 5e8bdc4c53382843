"""PPO with dense layers, which never chooses an opened cell. It needs sb3-contrib."""

from typing import Any

from sb3_contrib import MaskablePPO

from mines_agents.benchmark import CannotDo, Trial

SETTINGS: dict[str, Any] = {
    "n_steps": 8,
    "batch_size": 128,
    "n_epochs": 4,
    "gamma": 0.2,
    "gae_lambda": 0.5,
    "learning_rate": 2e-3,
    "ent_coef": 0.1,
}


def learn(trial: Trial) -> None:
    if len(trial.task.boards) > 1:
        raise CannotDo("its dense layers fit one size of board")
    if trial.task.is_memory:
        raise CannotDo("the task has no action masks")
    envs = trial.make_vec_env(32, observation="one_hot", reveal_reward=0.0, win_reward=0.0)
    model = MaskablePPO("MlpPolicy", envs, policy_kwargs={"net_arch": [256]}, seed=trial.seed, **SETTINGS)
    trial.follow(model)
    model.learn(trial.steps)
