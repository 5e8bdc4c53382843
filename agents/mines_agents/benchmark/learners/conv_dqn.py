"""`MaskedDQN` with `ConvNetwork`, and the mine's penalty as its only reward. Your module can take its place."""

from typing import Any

from stable_baselines3.common.utils import LinearSchedule

from mines_agents import MaskedDQN
from mines_agents.benchmark import CannotDo, Trial

# The defaults save time, and the benchmark counts steps. So it updates more often, and looks less far ahead.
SETTINGS: dict[str, Any] = {
    "learning_rate": LinearSchedule(8e-3, 1e-4, 1.0),
    "batch_size": 128,
    "replay_ratio": 4.0,
    "gamma": 0.3,
    "first_click_weight": 2.0,
    "exploration_initial_eps": 0.5,  # No small boards are mixed in, so random moves must lead it to the numbers.
}


def learn(trial: Trial) -> None:
    if trial.task.is_memory:
        raise CannotDo("the task has no action masks")
    envs = trial.make_vec_env(32, reveal_reward=0.0, win_reward=0.0)
    model = MaskedDQN("conv", envs, seed=trial.seed, **SETTINGS)
    trial.follow(model)
    model.learn(trial.steps, progress_bar=False)
