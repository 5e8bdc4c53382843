"""`MinesweeperPPO` with `ConvNetwork`, and the mine's penalty as its only reward. Your module can take its place."""

from typing import Any

from mines_agents import MinesweeperPPO
from mines_agents.benchmark import Trial

# The defaults save time, and the benchmark counts steps. So it updates more often, and looks less far ahead.
SETTINGS: dict[str, Any] = {
    "learning_rate": 5e-3,
    "rollout_size": 512,
    "batch_size": 64,
    "n_epochs": 2,
    "kept_share": 1.0,
    "gamma": 0.2,
    "ent_coef": 0.05,
    "vf_coef": 20.0,
}


def learn(trial: Trial) -> None:
    # Without a reward for reveals, a player who cannot see the board would rather stall.
    rewards: dict[str, Any] = {} if trial.task.is_memory else {"reveal_reward": 0.0, "win_reward": 0.0}
    model = MinesweeperPPO("conv", trial.make_vec_env(32, **rewards), seed=trial.seed, **SETTINGS)
    trial.follow(model)
    model.learn(trial.steps, progress_bar=False)
