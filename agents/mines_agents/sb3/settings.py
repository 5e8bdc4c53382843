"""The recipes of PPO and DQN. docs/training.md says what each part is worth."""

from typing import Any

from mines_agents.sb3.rates import SettlingRate
from mines_agents.sb3.replay import SurprisingReplay

# Most of a move's worth shows at once, as a mine or not, so the horizon is short.
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 16,
    "batch_size": 128,
    "n_epochs": 1,
    "gamma": 0.85,
    "gae_lambda": 0.15,
    "ent_coef": 0.15,
    "vf_coef": 100.0,
    "max_grad_norm": 1.0,
    "learning_rate": SettlingRate(1.1e-2, halved_after=40, halved_for_others=400),
}

# Nothing here depends on the number of boards or on the length of a call of `learn`.
DQN_SETTINGS: dict[str, Any] = {
    "batch_size": 256,
    "train_freq": 1,
    "replay_ratio": 2.0,
    "buffer_size": 200_000,
    "learning_starts": 512,
    "replay_buffer_class": SurprisingReplay,
    "gamma": 0.8,
    "target_update_interval": 1024,
    "tau": 0.1,
    "exploration_initial_eps": 0.02,
    "exploration_final_eps": 0.02,
    "exploring_starts": 0.3,
    "max_grad_norm": 0.01,
    "learning_rate": SettlingRate(1.1e-2, halved_after=40, halved_for_others=100),
}

# What our policies give their optimizer. The data change with every rollout, so old gradients soon mislead. The decay
# makes the network forget what it took from the luck of early guesses.
OPTIMIZER_SETTINGS = {"momentum": 0.6, "weight_decay": 0.3}
