"""`MinesweeperPPO` with the graph network, and the mine's penalty as its only reward."""

from typing import Any

from mines_agents import MinesweeperPPO
from mines_agents.benchmark import Trial

# The defaults save time, and the benchmark counts steps. So it makes many small updates from the few steps that it has.
SETTINGS: dict[str, Any] = {
    "learning_rate": 5e-3,
    "rollout_size": 256,
    "batch_size": 32,
    "n_epochs": 2,
    "kept_share": 0.5,
}


def learn(trial: Trial) -> None:
    # Without a reward for reveals, a player who cannot see the board would rather stall.
    rewards: dict[str, Any] = {} if trial.task.is_memory else {"reveal_reward": 0.0, "win_reward": 0.0}
    model = MinesweeperPPO("graph", trial.make_vec_env(32, **rewards), seed=trial.seed, **SETTINGS)
    trial.follow(model)
    model.learn(trial.steps, progress_bar=False)
