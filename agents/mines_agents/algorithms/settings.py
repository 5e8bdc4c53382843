"""Our algorithms' defaults as dicts. Their constructors declare them."""

from typing import Any

from mines_agents.algorithms.base import Algorithm
from mines_agents.algorithms.dqn import MaskedDQN
from mines_agents.algorithms.ppo import ROLLOUT_SIZE, MinesweeperPPO
from mines_agents.envs.curriculum import N_ENVS
from mines_agents.run_folders.methods import METHODS


def defaults_of(algorithm: type[Algorithm], *names: str) -> dict[str, Any]:
    defaults = algorithm.defaults()
    return {name: defaults[name] for name in names}


DQN_SETTINGS = defaults_of(MaskedDQN, *METHODS["dqn"].arguments, "train_freq", "exploration_final_eps")
DQN_SETTINGS["exploration_initial_eps"] = DQN_SETTINGS["exploration_final_eps"]

# Stock PPO holds its rate and learns from every step, so it needs a lower rate and larger batches. It does not
# weigh a first click more, so it needs a longer horizon to learn one. It counts a rollout's steps for each env.
PPO_SETTINGS = {
    "learning_rate": 2e-3,
    "batch_size": 256,
    "gamma": 0.85,
    "n_steps": ROLLOUT_SIZE // N_ENVS,
    **defaults_of(MinesweeperPPO, "n_epochs", "gae_lambda", "ent_coef", "vf_coef", "max_grad_norm"),
}
PRACTICE_SETTINGS = dict(PPO_SETTINGS)
