"""PPO as Stable-Baselines3 ships it: its dense policy, its default settings and no masks."""

from stable_baselines3 import PPO

from mines_agents.benchmark import CannotDo, Trial


def learn(trial: Trial) -> None:
    if len(trial.task.boards) > 1:
        raise CannotDo("its dense layers fit one size of board")
    model = PPO("MlpPolicy", trial.make_vec_env(16, observation="one_hot"), n_steps=128, seed=trial.seed)
    trial.follow(model)
    model.learn(trial.steps)
