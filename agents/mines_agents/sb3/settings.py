"""The one PPO recipe. docs/training.md says what each part is worth."""

from typing import Any

from mines_agents.sb3.rates import SettlingRate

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
    "learning_rate": SettlingRate(1.1e-2),
}

# What our policies give their optimizer. The data change with every rollout, so old gradients soon mislead. The decay
# makes the network forget what it took from the luck of early guesses.
OPTIMIZER_SETTINGS = {"momentum": 0.6, "weight_decay": 0.3}
